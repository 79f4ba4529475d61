"""The vocabularies of transformers' tokenizers, for encoder-decoder models and for language models."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import transformers
from tokenizers import Tokenizer, decoders, models, pre_tokenizers, processors, trainers

from gec_eb_lib.errors import GecError
from gec_eb_lib.models.prompt import SOURCE, TARGET, Prompt
from gec_eb_lib.models.vocabulary import Ids, Vocabulary

INSTRUCTION = "Correct the errors in this sentence:"
WITHOUT_CHAT = f"{SOURCE}\nCorrected: {TARGET}"
BYTE_FF = ("<0xFF>", "ÿ")  # as sentencepiece and as byte-level BPE write it. No UTF-8 text has that byte


class HubVocabulary(Vocabulary):
    def __init__(self, tokenizer: Any, *, pad: int, start: int, end: int) -> None:
        self.tokenizer = tokenizer
        opening, self.closing = marks_of(tokenizer)
        # Some tokenizers put a space before any text themselves, and would then see two.
        word, pair = self.literal("a"), self.literal("a a")
        self.space = "" if word + self.literal(" a") != pair == word + word else " "
        super().__init__(pad=pad, start=start, end=end, opening=opening)

    def spell(self, word: str, is_first: bool) -> Ids:
        # A writer's "</s>" is text, not the end symbol.
        text = word if is_first else self.space + word
        ids = self.tokenizer(
            text, add_special_tokens=False, split_special_tokens=True, verbose=False
        ).input_ids
        safe = (self.tokenizer.unk_token_id if i in (self.pad, self.end) else i for i in ids)
        return tuple(i for i in safe if i not in (None, self.end))

    def literal(self, text: str) -> Ids:
        return tuple(self.tokenizer(text, add_special_tokens=False, verbose=False).input_ids)

    def frame(self, before: str, between: str) -> tuple[Ids, Ids]:
        # After a word, so that no space is put before it.
        word, both = self.literal("a"), self.literal("a" + between)
        after = both[len(word) :] if both[: len(word)] == word else self.literal(between)
        return self.opening + self.literal(before), after + self.closing

    def join(self, ids: Sequence[int]) -> str:
        # Cleaning up would join "do n't" and glue punctuation to words.
        return self.tokenizer.decode(list(ids), clean_up_tokenization_spaces=False)

    def pieces(self, ids: Sequence[int]) -> list[str]:
        return self.tokenizer.convert_ids_to_tokens(list(ids))

    def save(self, folder: Path) -> None:
        self.tokenizer.save_pretrained(folder)


class LanguageVocabulary(HubVocabulary):
    """Prompt, source and target are one text. The prompt's last token serves as the start symbol."""

    def __init__(self, tokenizer: Any) -> None:
        super().__init__(tokenizer, pad=-1, start=-1, end=-1)  # all three follow from the prompt

    def set_prompt(self, prompt: Prompt) -> None:
        prompt = prompt.over(self.prompt).over(Prompt(INSTRUCTION, chat_template(self.tokenizer)))
        self.opening, self.closing = (), ()
        super().set_prompt(prompt)
        _, between, closing = prompt.parts()
        if not self.after:
            raise GecError(
                f"a language model's template needs text after {SOURCE}, which tells it to answer, "
                f"as in {WITHOUT_CHAT!r}"
            )
        if self.before[: len(opening := marks_of(self.tokenizer)[0])] != opening:
            self.before = opening + self.before
        self.after, self.start = self.after[:-1], self.after[-1]
        self.is_target_spaced = between.endswith(" ")
        self.end = self._end(closing)
        self.pad = self._pad()
        self._spell.cache_clear()

    def _end(self, closing: str) -> int:
        """A chat turn may end on another symbol than a document does."""
        ids = self.frame("", closing)[1]
        special = [i for i in ids if i in self.tokenizer.added_tokens_decoder]
        if closing.strip() and not special:
            raise GecError(
                f"only a special token or a line end may follow {TARGET}, and {closing!r} is neither"
            )
        ends = special or (ids if "\n" in closing else ()) or [self.tokenizer.eos_token_id]
        if ends[0] is None:
            raise GecError(f"this tokenizer has no end symbol, so the template must name one after {TARGET}")
        return ends[0]

    def _pad(self) -> int:
        """What a candidate has for a missing token. The search never writes it, so it cannot be the end."""
        known = self.tokenizer.get_vocab()
        never_written = [
            known[name] for name in BYTE_FF if name in known and self.join([known[name]]) != name
        ]
        for symbol in (self.tokenizer.pad_token_id, *never_written, self.tokenizer.unk_token_id):
            if symbol not in (None, self.end):
                return symbol
        raise GecError("this tokenizer has no symbol that could be a pad; give it a `pad_token` of its own")


def marks_of(tokenizer: Any) -> tuple[Ids, Ids]:
    """What it puts before and after a text, such as BART's <s> and </s>, or mBART's language."""
    marked, bare = (tokenizer("a", add_special_tokens=add).input_ids for add in (True, False))
    at = next(i for i in range(len(marked) + 1) if marked[i : i + len(bare)] == bare)
    return tuple(marked[:at]), tuple(marked[at + len(bare) :])


def chat_template(tokenizer: Any) -> str:
    """One turn of each side, as the model's own template writes it."""
    turns = [{"role": "user", "content": SOURCE}, {"role": "assistant", "content": TARGET}]
    with suppress(Exception):  # it has none, or one that wants other roles
        return Prompt(template=tokenizer.apply_chat_template(turns, tokenize=False)).template
    return WITHOUT_CHAT


def train_tokenizer(sentences: Iterable[str], size: int) -> Any:
    tokenizer = Tokenizer(models.BPE(unk_token="<unk>"))
    tokenizer.pre_tokenizer, tokenizer.decoder = pre_tokenizers.Metaspace(), decoders.Metaspace()
    trainer = trainers.BpeTrainer(
        vocab_size=size, special_tokens=["<pad>", "</s>", "<unk>"], show_progress=False
    )
    tokenizer.train_from_iterator(sentences, trainer)
    tokenizer.post_processor = processors.TemplateProcessing(single="$A </s>", special_tokens=[("</s>", 1)])
    return transformers.PreTrainedTokenizerFast(
        tokenizer_object=tokenizer, pad_token="<pad>", eos_token="</s>", unk_token="<unk>"
    )
