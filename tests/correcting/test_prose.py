import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gec_eb_lib.correcting import guarding
from gec_eb_lib.correcting.correction import place_edits
from gec_eb_lib.correcting.prose import cut_line, looks_tokenised, sentence_spans
from gec_eb_lib.text.edits import word_edits
from gec_eb_lib.text.tokenisation import straighten_quotes


def placed(raw, output, style="spacy", is_tokenised=False):
    line = cut_line(raw, style)
    return place_edits(line, word_edits(straighten_quotes(" ".join(line.words)), output), is_tokenised)


@pytest.mark.parametrize(
    ("raw", "output", "expected"),
    [
        ("he said hello", 'he said , " hello " .', 'he said, "hello".'),
        ('he said "the hello" twice', 'he said " hello " twice', 'he said "hello" twice'),
        (
            "I like “apple” (red one)",
            'I like " an apple " ( the red ones )',
            "I like “an apple” (the red ones)",
        ),
        ("It’s late, I do not care", "It 's late , I do n't care", "It’s late, I don’t care"),
        ("I dont know", "I do n't know", "I don't know"),
        ("he dont know", "he does nt know", "he doesnt know"),
        ("I can't go", "I could not go", "I could not go"),
        ("I cannot go", "I could not go", "I could not go"),
        ("my parents house", "my parents ' house", "my parents' house"),
        ("a well known shop", "a well - known shop", "a well-known shop"),
        ("a good-looking man", "a good looking man", "a good looking man"),
        ("a ten-years plan", "a ten - year plan", "a ten-year plan"),
        ("He, is here", "He is here", "He is here"),
        ("Go home.  The she left", "Go home . She left", "Go home.  She left"),
        ("Go home  She left", "Go home . She left", "Go home.  She left"),
        ("  the  dogs bark too ", "Dogs bark", "  Dogs  bark "),
        ("one\ttwo.", "one .", "one\t."),
        ("Tu viens !", "Tu viens ?", "Tu viens ?"),
        ("Cómo estás?", "¿ Cómo estás ?", "¿Cómo estás?"),
        ("costs 5", "costs $ 5", "costs $5"),
        ("我们去，好", "他们去 ， 好 。", "他们去，好。"),
        ("I love it❤️ lot", "I love it ❤️ a lot", "I love it❤️ a lot"),
    ],
)
def test_edits_take_the_spacing_of_raw_text(raw, output, expected):
    assert placed(raw, output).text == expected


WORDS = st.lists(
    st.sampled_from(["a", "b", "n't", ",", ".", '"', "(", ")", "-", "好", "🙂"]), min_size=1, max_size=7
)


@settings(deadline=None)
@given(WORDS, st.lists(st.sampled_from(["", " ", "  ", "\t", "\xa0"]), min_size=8), WORDS, st.booleans())
def test_any_edits_give_the_output_and_keep_tabs_and_margins(words, gaps, output, is_tokenised):
    raw = "".join(gap + word for gap, word in zip(gaps, [*words, ""], strict=False))
    text = placed(raw, " ".join(output), "none" if is_tokenised else "spacy", is_tokenised).text
    assert "".join(text.split()) == "".join(output) and text.count("\t") == raw.count("\t")
    assert text.startswith(gaps[0]) and text.endswith(gaps[len(words)])
    if is_tokenised:
        assert text.split() == output


@pytest.mark.parametrize(
    "marked",
    [
        "It rains. |We stay! |Why?",
        'He said "Stop." |"No," I said. |(Fine.) |Bye',
        'He said " Go . " |" No " , I said .',
        "Mr. Smith and J. Doe paid 3.50 in the U.S. on www.a.org/B.Html e.g. Today",
        '"Why?" she asked. and left',
        "12. Buy milk",
        "Це Київ. |Так.",
        "你好。|我们走吧！|好",
        "यह घर है। |वह आया।",
        "id\t|The cat\tsat",
        "word " * 30 + "end. |and more",
    ],
)
def test_sentences_end_at_the_bars(marked):
    line = cut_line(marked.replace("|", ""), "spacy")
    found = [line.text[line.spans[start][0] : line.spans[end - 1][1]] for start, end in sentence_spans(line)]
    assert found == [part.strip() for part in marked.split("|")]


def test_tokenised_text_is_told_by_most_of_its_punctuation():
    assert looks_tokenised(["Mr. Li came , too .", "no marks"])
    assert not looks_tokenised(["Well , he came, too.", "Tu viens ? Oui !"])
    assert not looks_tokenised(["no marks"])


@pytest.mark.parametrize(
    ("source", "output", "expected"),
    [
        ("Set { x } are ~ 5 .", "Set x is 5 .", "Set { x } is ~ 5 ."),
        ("Set { x } are ~ 5 .", "Set x { is } 5 .", "Set { x } is ~ 5 ."),
        ("he go to señor Li", "he goes to senor Li", "he goes to señor Li"),
        ("see http://a.org/b , he go", "see http : a.org , he goes .", "see http://a.org/b , he goes ."),
        ("I is happy 🙂", "I am very happy <unk>", "I am very happy 🙂"),
        ("ask señor Li", "ask the señor Li", "ask the señor Li"),
        ("I like cat", "I like <unk> cats", "I like cats"),
    ],
)
def test_what_the_model_cannot_spell_survives_its_mistakes(source, output, expected):
    output = guarding.without_model_symbols(output, source)
    assert guarding.with_verbatim_kept(source, output, lambda word: not set(word) & set("{}~ñ")) == expected


def test_a_loop_is_not_a_whole_output():
    source = "The bus are late ."
    assert guarding.is_whole(source, "The bus is late , so we wait .")
    assert not guarding.is_whole(source, "The bus is late" + " , so we wait" * 2)
