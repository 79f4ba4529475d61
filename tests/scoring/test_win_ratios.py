from gec_eb_lib.analysis.win_ratios import gold_tokens, win_ratios

PAD = 0
ROWS = {7: ((5, 6, 7, 1), (5, PAD, 7, 1)), 2: ((5, 1), (5, 1))}
CE = gold_tokens(ROWS, PAD, [-1, -1, -4, -2, -1, -1])
DM = gold_tokens(ROWS, PAD, [-1, -2, -1, -1, -0.5, -3])  # a tie is no win


def counts(runs):
    return {ratio.scope: (ratio.wins, ratio.n_tokens) for ratio in win_ratios(runs)}


def test_the_win_ratio_by_hand():
    runs = {("ce", 1): CE, ("dm", 1): DM}
    assert counts(runs) == {"all": (3, 6), "after_divergence": (2, 2), "no_pads": (1, 2)}
    assert (win_ratios(runs)[1].mean_log_prob_b, win_ratios(runs)[1].mean_log_prob_a) == (-1, -3)


def test_the_papers_pairs_are_there_and_seeds_never_mix():
    runs = {(system, 1): DM for system in ("ce", "ss", "rn-word", "rn-sent", "dm")} | {("da", 2): DM}
    baselines = {(b, a) for b in ("ss", "rn-word", "rn-sent") for a in ("ce", "dm")}
    assert {(r.model_b, r.model_a) for r in win_ratios(runs)} == baselines | {("dm", "ce")}


def test_released_systems_and_variants_of_ce_also_meet_the_released_ce():
    systems = ("ce", "ce-released", "ce-half-smoothing", "da", "da-noise", "da-released", "dm")
    ratios = win_ratios({(system, 1): DM for system in systems})
    assert {r.model_b for r in ratios if r.model_a == "ce-released"} == {"ce-half-smoothing", "da-released"}


def test_a_sentence_counts_only_if_both_models_read_the_same_input():
    other = gold_tokens({2: ROWS[2], 7: ((5, 6, 7, 1), (5, PAD, 9, 1))}, PAD, [-0.5, -3, 0, 0, 0, 0])
    assert counts({("ce", 1): CE, ("dm", 1): other}) == {"all": (1, 2), "no_pads": (1, 2)}


def test_nearly_certain_tokens_do_not_tie_once_stored():
    a, b = (gold_tokens({0: ROWS[2]}, PAD, values) for values in ([-2e-6, -1.01e-3], [-1e-6, -1e-3]))
    assert counts({("ce", 1): a, ("dm", 1): b})["all"] == (2, 2)
