"""Synthetic pairs in any language: a corpus's own errors, made again in its corrected sentences."""

import random
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from rapidfuzz.distance import Levenshtein

from gec_eb_lib.text.examples import Example, tokens

BOOST = 2.0  # an error is made this many times as often as the corpus's writers made it
PRIOR = 5  # correct uses added to each word's count, so that one slip in a rare word is no rule
TYPO_RATE = 0.01  # of the words; brings spellings that the corpus lacks, and with them practice in copying

# For a correct word: what writers put in its place, which may be no word or several, and how likely it is.
Habits = dict[str, dict[tuple[str, ...], float]]


def learn_habits(examples: Sequence[Example]) -> Habits:
    uses: Counter[str] = Counter()
    slips: dict[str, Counter[tuple[str, ...]]] = defaultdict(Counter)
    for example in examples:
        target = tokens(example.target)
        uses.update(target)
        for word, written in zip(target, _as_written(target, tokens(example.source)), strict=True):
            if written != [word]:
                slips[word][tuple(written)] += 1
    return {
        word: {written: count / (uses[word] + PRIOR) for written, count in counts.items()}
        for word, counts in slips.items()
    }


def imitated_pairs(clean: Sequence[str], habits: Habits, seed: int) -> Iterator[Example]:
    rng = random.Random(seed)
    for sentence in filter(None, clean):
        written = [token for word in tokens(sentence) for token in _write(word, habits, rng)]
        yield Example(" ".join(written) or sentence, (sentence,))


def _as_written(target: list[str], source: list[str]) -> list[list[str]]:
    """For each target word, the source words that stand for it. A surplus word goes with the next one."""
    written = [[word] for word in target]
    for step in list(Levenshtein.editops(target, source))[::-1] if target else ():
        if step.tag == "insert" and step.src_pos == len(target):
            written[-1].insert(1, source[step.dest_pos])
        elif step.tag == "insert":
            written[step.src_pos].insert(0, source[step.dest_pos])
        else:
            written[step.src_pos][:1] = [source[step.dest_pos]] if step.tag == "replace" else []
    return written


def _write(word: str, habits: Habits, rng: random.Random) -> tuple[str, ...]:
    slips = habits.get(word, {})
    # At most odds of BOOST to 1, so that the model also sees each word left as it should be.
    if rng.random() < min(BOOST * sum(slips.values()), BOOST / (1 + BOOST)):
        return rng.choices(list(slips), list(slips.values()))[0]
    if len(word) > 3 and word[0].isalpha() and rng.random() < TYPO_RATE:
        at = rng.randrange(1, len(word) - 1)
        letter, following = word[at], word[at + 1]
        return (
            word[:at] + rng.choice((following, following + letter, 2 * letter + following)) + word[at + 2 :],
        )
    return (word,)
