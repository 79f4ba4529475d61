import csv
import re
import shutil
import subprocess
from dataclasses import replace

import pytest

from gec_eb_lib.analysis.win_ratios import WinRatio
from gec_eb_lib.report import (
    NothingToShow,
    claims,
    controls,
    side_by_side,
    table2,
    table3,
    table5,
    table7,
    table8,
    table13,
)
from gec_eb_lib.report.selection import paper
from gec_eb_lib.results import Results
from gec_eb_lib.results.records import Density, History, Record
from gec_eb_lib.scoring import Score, Signature, compare
from gec_eb_lib.scoring.metrics.gleu import ROW_LENGTH
from gec_eb_lib.systems import System

AWKWARD = r"=[x]_1 <b>|$y$ 50% & \z #{~^}"
NAMES = (AWKWARD, "Моя модель-2 (Їжак)", "ą é ß β=0.5", '日本 🙂 "a--b" Ѣ', "[*] a very long name " * 6)
TABLES = (table2, table3, table5, table7, table8, table13, claims)


def rows_of(table, origin):
    return table.frame[table.frame.origin == origin].set_index("system")


@pytest.fixture(scope="module")
def awkward(make_score):
    return table3(Results(AWKWARD, AWKWARD, scores={(AWKWARD, AWKWARD, 1): make_score([(1, 1, 1)] * 5)}))


def test_table3_averages_over_seeds(make_score):
    seeds = {1: [(2, 2, 2)], 2: [(3, 0, 3)]}  # P 50, R 50, F 50; and P 100, R 50, F 83.3
    table = table3(Results("p", scores={("t", "ce", seed): make_score(rows) for seed, rows in seeds.items()}))
    row = rows_of(table, "measured").loc["CE"]
    assert row.seeds == 2
    assert [row.precision, row.recall, row.f, row.sd] == pytest.approx([75, 50, 66.667, 23.570], abs=1e-3)
    assert "66.7±23.6" in table.text()


def test_only_a_clear_gain_gets_a_mark(make_score):
    poor, good = [(1, 1, 1)] * 40, [(2, 0, 0)] * 40
    systems = {"ce": poor, "da": poor, "dm": good, "lucky": [good[0], *poor[1:]]}
    table = table3(Results("p", scores={("t", name, 1): make_score(rows) for name, rows in systems.items()}))
    measured = rows_of(table, "measured")
    assert measured.marks.to_dict() == {"CE": "", "DA": "", "DM": "*†", "lucky": ""}
    assert measured.loc["DM", ["vs_ce", "vs_da_low", "vs_da_high"]].tolist() == pytest.approx([50] * 3)
    assert measured.loc["DA", ["vs_ce_p", "vs_ce_sign_test_p"]].tolist() == [1, 1]
    # One sentence of 40 is missing from a resample with probability (39/40)^40.
    assert measured.loc["lucky", "vs_ce_p"] == pytest.approx(0.363, abs=0.02)


def test_the_papers_blind_test_set_is_kept_apart_from_our_dev_set(results):
    table = table3(results)
    assert set(rows_of(table, "measured").test_set) == {"conll14", "bea.dev"}
    reported = rows_of(table, "reported").loc["DM"]
    assert dict(zip(reported.test_set, reported.f, strict=True)) == {"conll14": 66.8, "bea.test": 71.5}


def test_shared_resamples_give_what_comparing_two_systems_alone_does(full):
    row = rows_of(table13(full), "measured").query("test_set == 'jfleg.test'").loc["DM"]
    alone = compare(
        *([full.scores["jfleg.test", system, seed] for seed in (1, 2, 3)] for system in ("dm", "da"))
    )
    assert (row.vs_da_p, row.vs_da_low / 100, row.vs_da_high / 100) == pytest.approx(
        (alone.p, *alone.interval)
    )


def test_each_score_is_in_the_papers_table_for_it(full):
    three, thirteen, two = (make(full) for make in (table3, table13, table2))
    rows = ["Base", "CE", "SS", "RN-Word", "RN-Sent", "Ad-Bridge", "DA", "DA + RE-DP", "DM"]
    assert [list(panel.cells) for panel in three.panels] == [rows]
    assert set(rows_of(three, "measured").test_set) == {"conll14", "bea.dev"}
    assert set(thirteen.frame.test_set) == {"cweb-s.test", "cweb-g.test", "jfleg.test"}
    assert rows_of(two, "measured")[["test_set", "kind"]].to_numpy().tolist() == [
        ["conll14", "single"],
        ["conll14", "ensemble"],
        ["bea.dev", "single"],
    ]
    assert rows_of(two, "measured").loc["DM ensemble", "models"] == 3
    assert set(rows_of(two, "reported").test_set) == {"conll14", "bea.test"}
    assert not any("Not measured" in table.markdown() for table in (three, thirteen, two))


def test_tables_say_what_is_missing_and_which_dev_set_served(results):
    notes = table3(results).caption.details
    assert "Not measured: SS, RN-Word, RN-Sent, Ad-Bridge, DA + RE-DP." in notes
    assert any(note.startswith("One dev set, CoNLL-2013, served all") for note in notes)
    own_dev = results.test_sets | {"bea.dev": replace(results.test_sets["bea.dev"], dev="Held-out W&I")}
    notes = table3(replace(results, test_sets=own_dev)).caption.details
    assert "Dev set: CoNLL-2013 for CoNLL-2014; Held-out W&I for BEA-2019 dev." in notes


def test_the_changed_share_weighs_updates_by_their_tokens(make_score):
    def history(*counts):
        return History(
            1.0, {"updates": [{"tokens": tokens, "changed": changed} for tokens, changed in counts]}
        )

    histories = {
        ("ss", 1): history((10, 5), (90, 0)),
        ("ss", 2): history((100, 1)),
        ("ce", 1): history((7, 0)),
    }
    histories["da", 1] = History(1.0, {"updates": [{"update": 1}]})  # from before tokens were counted
    scores = {("t", *run): make_score([(1, 1, 1)]) for run in histories}
    shares = rows_of(table3(Results("p", scores=scores, histories=histories)), "measured").changed_percent
    assert shares.dropna().to_dict() == {"CE": 0, "SS": 3}


def test_a_users_table_has_their_labels_and_none_of_the_papers_numbers(make_score):
    scores = {("mine", system, 1): make_score([(1, 1, 1)]) for system in ("ce", "a", "b", "dm-released")}
    record = {"settings": {"corpora": [{"name": "mine"}]}}
    table = table3(
        Results(
            "p",
            record=Record(**record),
            scores=scores,
            systems={"a": System("a", label="Мій"), "b": System("b", label="CE")},
        )
    )
    assert table.frame.system.tolist() == ["CE", "DM (released)", "Мій", "CE (b)"]


@pytest.mark.parametrize(
    ("system", "present", "expected"),
    [
        ("dm-x", "ce ce-x da da-y", {"ce": "ce-x", "da": "da"}),
        ("da-x", "ce da da-x", {"ce": "ce", "da": "da"}),
        ("ce-x", "ce ce-x da", {"ce": "ce"}),
        ("da-plain", "ce-dropout da-plain", {"ce": "ce-dropout"}),
        ("da-plain", "ce-x ce-y da-plain da-x", {}),
        ("ce", "ce ce-x da", {}),
        ("dart", "ce cell da", {"ce": "ce", "da": "da"}),
    ],
)
def test_a_variant_is_tested_against_its_own_kind(system, present, expected):
    assert System(system).baselines(present.split()) == expected


def test_the_papers_scores_were_copied_right():
    for test_set in paper()["table3"]["test_sets"].values():
        for row in test_set["systems"].values():
            p, r = row["precision"], row["recall"]
            assert row["f"] == pytest.approx(1.25 * p * r / (0.25 * p + r), abs=0.15)
    # Section 4.3: DM is 0.2 and 1.1 above Stahlberg and Kumar, and is the DM of Table 3.
    single = paper()["table2"]["single"]
    assert single["DM"]["f"] == [
        each["systems"]["dm"]["f"] for each in paper()["table3"]["test_sets"].values()
    ]
    assert single["Stahlberg and Kumar (2021)"]["f"] == pytest.approx([66.8 - 0.2, 71.5 - 1.1])


def test_gleu_has_no_precision_or_recall():
    perfect = Score(Signature("gleu", "gold", "sentences", "given", ""), (((5,) * ROW_LENGTH,),) * 3)
    table = table3(Results("p", scores={("jfleg", "mine", 1): perfect}))
    assert rows_of(table, "measured").loc["mine", "gleu"] == pytest.approx(100)
    assert rows_of(table, "measured").precision.isna().all() and "GLEU" in table.text()


def test_table5():
    table = table5(Results("p", density={"train": Density(8, 2, 7), "bs-7": Density(8, 8, 8)}))
    columns = ["erroneous_percent", "edits_per_erroneous"]
    assert rows_of(table, "measured")[columns].to_numpy().tolist() == [[25, 3.5], [100, 1]]
    assert rows_of(table, "reported").loc["Train", columns].tolist() == [67.1, 3.45]
    assert rows_of(table, "reported").loc["RN-Sent", "edits_per_erroneous"] == 7.82
    assert table.caption.details[-1] == "Not measured: BS-1, BS-2, BS-3, BS-4, BS-5, RN-Sent."


def test_table5_has_rn_sent_over_all_seeds_unless_it_replaced_nothing(full):
    row = rows_of(table5(full), "measured").loc["RN-Sent"]
    assert (row.seeds, row.erroneous_percent, row.edits_per_erroneous) == (3, 80, 7.5)
    idle = replace(full, density=full.density | {"rn-sent": Density(0, 0, 0)})
    assert table5(idle).caption.details[-1] == "Not measured: RN-Sent."


def test_table8_cuts_a_run_into_the_papers_seven_epochs():
    def history(n_updates, noisy):
        rows = [
            {"update": u + 1, "p_switch": u / 100, "tokens": 10, "changed": 4 * (u + 1 in noisy)}
            for u in range(n_updates)
        ]
        return History(1.0, {"updates": rows, "sentences": [{"update": update} for update in noisy]})

    table = table8(
        Results("p", histories={("rn-sent", 1): history(14, [13, 14]), ("rn-sent", 2): history(14, [2, 14])})
    )
    measured = rows_of(table, "measured")
    assert measured.p.tolist() == pytest.approx([0.01, 0.03, 0.05, 0.07, 0.09, 0.11, 0.13])
    assert measured.replaced.tolist() == [0.25, 0, 0, 0, 0, 0, 0.75]
    assert measured.changed.tolist() == [0.1, 0, 0, 0, 0, 0, 0.3]
    assert rows_of(table, "reported").p.tolist() == [0.01, 0.02, 0.03, 0.05, 0.07, 0.11, 0.17]
    short = table8(Results("p", histories={("rn-sent", 1): history(2, [])}))
    assert rows_of(short, "measured").part.tolist() == [4, 7]


def test_table7_weighs_seeds_alike_and_reports_the_paper_for_all_tokens_only():
    ratios = [
        WinRatio("dm", "ce", 1, "all", 1, 2, -1.0, -2.0),
        WinRatio("dm", "ce", 2, "all", 70, 100, -2.0, -4.0),
        WinRatio("dm", "ce", 1, "no_pads", 1, 4, -1.0, -1.0),
        WinRatio("dm", "ce", 1, "after_divergence", 0, 0, float("nan"), float("nan")),
    ]
    frame = table7(Results("p", win_ratios=ratios)).frame
    assert (frame.origin == "reported").sum() == 7
    assert frame[frame.system == "DM"][["origin", "scope", "win_percent"]].to_numpy().tolist() == [
        ["measured", "all", 60],
        ["measured", "no_pads", 25],
        ["reported", "all", 89.41],
    ]
    assert frame.loc[0, ["seeds", "mean_log_prob_b", "mean_log_prob_a"]].tolist() == [2, -1.5, -3]


@pytest.mark.parametrize("make", TABLES)
def test_every_form_carries_the_profile_and_its_notice(make, full, tmp_path):
    table = make(replace(full, profile="tiny", notice="No evidence."))
    forms = [path.read_text(encoding="utf-8") for path in table.save(tmp_path)]
    assert len(forms) == 3
    for form in [*forms, str(table), table._repr_html_()]:
        assert "tiny" in form and "No evidence." in form
    width = 110 if make is claims else 72
    assert max(map(len, table.text(width).splitlines())) <= width
    with pytest.raises(NothingToShow):
        make(Results("empty"))


def test_a_narrow_terminal_loses_no_number(results):
    table = table3(results)
    narrow = table.text(56)
    assert max(map(len, narrow.splitlines())) <= 56
    assert all(cell in narrow for row in table.panels[0].grid() for cell in row if cell != "–")


def test_a_users_text_stays_text(awkward, tmp_path):
    as_csv, markdown, latex = (path.read_text(encoding="utf-8") for path in awkward.save(tmp_path))
    row = next(csv.DictReader(as_csv.splitlines()))
    assert (row["system"], row["seeds"], row["f"]) == ("'" + AWKWARD, "1", "50")
    assert r"| =\[x\]\_1 \<b\>\|\$y\$ 50% \& \\z \#{\~^} | 50.0 |" in markdown
    assert r"=[x]\_1 \textless{}b\textgreater{}\textbar{}\$y\$ 50\% \& \textbackslash{}z \#\{" in latex
    assert "&lt;b&gt;|" in awkward._repr_html_() and "<b>|" not in awkward._repr_html_()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("engine", "needs", "packages", "cyrillic"),
    [
        ("pdflatex", "booktabs.sty", "", "Moya model"),
        ("pdflatex", "t2aenc.def", r"\usepackage[T2A,OT1]{fontenc}", "Моя модель"),
        ("lualatex", "luaotfload-main.lua", "", "Moya model"),
        ("lualatex", "luaotfload-main.lua", r"\usepackage{fontspec}\setmainfont{DejaVu Sans}", "Моя модель"),
    ],
)
def test_latex_compiles_and_fits_the_page(
    engine, needs, packages, cyrillic, awkward, full, make_results, tmp_path
):
    def run(*command):
        return subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, errors="replace")

    if not all(map(shutil.which, (engine, "pdftotext"))) or run("kpsewhich", needs).returncode:
        pytest.skip(f"needs {engine}, {needs} and pdftotext")
    named = replace(make_results(systems=("ce", *NAMES)), profile=NAMES[1], notice=" ".join(NAMES))
    tables = [replace(table3(named), name="named"), replace(awkward, name="awkward")]
    if not packages:  # the widths are for a font like LaTeX's own
        tables += [
            *(make(full) for make in (*TABLES, controls)),
            side_by_side(dict.fromkeys(("a", "b", "c", "d", "e"), full)),
        ]
    inputs = "".join(rf"\input{{{table.save(tmp_path)[-1].name}}}\clearpage" for table in tables)
    preamble = r"\documentclass[11pt,twocolumn]{article}\usepackage{booktabs}\textwidth=16cm\textheight=24cm"
    body = rf"\begin{{document}}\listoftables{inputs}\end{{document}}"
    (tmp_path / "all.tex").write_text(preamble + packages + body)
    for _ in range(2):  # the second pass reads the list of tables
        done = run(engine, "-halt-on-error", "-interaction=nonstopmode", "all.tex")
        assert done.returncode == 0, done.stdout
    log = (tmp_path / "all.log").read_text(errors="replace")
    assert "Missing character" not in log
    if not packages:
        # A line of a caption may stick out a little; a table that does so is off by more.
        assert not re.search(r"Overfull .hbox .\d\d+\.|too large", log), done.stdout
    if "T2A" not in packages:  # bitmap fonts hold no text to read back
        assert cyrillic in run("pdftotext", "all.pdf", "-").stdout
    else:
        assert "Moya" not in run("pdftotext", "all.pdf", "-").stdout
