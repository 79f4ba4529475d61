"""Gold and outputs that cannot be scored."""

from collections.abc import Sequence

from gec_eb_lib.errors import GecError
from gec_eb_lib.text.examples import Example
from gec_eb_lib.text.tokenisation import is_unsegmented

# Ten times the longest sentence of the public test sets. Aligning two sentences is quadratic.
MAX_TOKENS = 2_500


def check_gold(gold: Sequence[Example]) -> None:
    if not gold:
        raise GecError("there are no sentences to score")
    for number, example in enumerate(gold, 1):
        where = example.where or f"sentence {number}"
        if not example.references and not example.edits:
            raise GecError(f"{where} has no reference to be scored against")
        _check_length(where, example.source, *example.references)
    if len(joined := [example for example in gold if is_unsegmented(example.source)]) > len(gold) / 2:
        raise GecError(
            f"{joined[0].where or 'the gold'}: the text has no word segmentation, so each sentence would be "
            'one word. Score its characters, with --tokenisation char or with `tokenisation = "char"`'
        )


def check_outputs(outputs: Sequence[str], n_sentences: int) -> None:
    if isinstance(outputs, str):
        raise GecError("the outputs must be a list of sentences, not one string; `read_lines` reads a file")
    if len(outputs) != n_sentences:
        raise GecError(f"there are {len(outputs)} outputs, but the gold has {n_sentences} sentences")
    for number, output in enumerate(outputs, 1):
        _check_length(f"line {number} of the outputs", output)


def _check_length(where: str, *texts: str) -> None:
    if (n_tokens := max(len(text.split()) for text in texts)) > MAX_TOKENS:
        raise GecError(
            f"{where}: the sentence has {n_tokens:,} tokens, and the limit for scoring is {MAX_TOKENS:,}; "
            "is there one sentence a line?"
        )
