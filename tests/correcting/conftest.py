import pytest
import torch

from gec_eb_lib.models.backends.opening import create_model
from gec_eb_lib.runtime.hardware import Hardware
from gec_eb_lib.settings import ModelSettings

LONG = (
    "Last summer my two brothers and I took an early train north with heavy bags , walked for nine days over "
    "green hills , slept in small huts beside cold lakes , cooked rice on a tiny stove every night , met "
    "kind farmers who gave us milk , lost one map in some storm , but finally we %s home very tired ."
)
LESSONS = {
    "She go home .": "She goes home .",
    "However it rain .": "However , it rains .",
    "a well - known shop": "a well - known shop",
    "I do n't know , sorry .": "I do n't know , sorry .",
    "Set { x } are ~ 5 € , señor .": "Set { x } is ~ 5 € , señor .",
    "Він іти додому .": "Він іде додому .",
    "We saw it on one of the last warm days of May .": "We saw it .",
    LONG % "comes": LONG % "came",
}
UNSPELLABLE = str.maketrans(dict.fromkeys("{}~€ñ"))


@pytest.fixture(scope="session")
def long_pair():
    return LONG % "comes", LONG % "came"


@pytest.fixture(scope="session")
def taught(tmp_path_factory):
    """The folder of a tiny model that knows LESSONS by heart. Its vocabulary lacks what T5's does."""
    texts = [text.translate(UNSPELLABLE) for pair in LESSONS.items() for text in pair]
    model = create_model(ModelSettings(family="bart", vocabulary_size=400), texts, Hardware())
    for table in model.module.modules():
        table.sparse = False
    sources, labels = (
        torch.nn.utils.rnn.pad_sequence(
            [torch.tensor(model.vocabulary.encode(text)) for text in side],
            batch_first=True,
            padding_value=pad,
        )
        for side, pad in ((LESSONS, 0), (LESSONS.values(), -100))
    )
    optimiser = torch.optim.Adam(model.module.parameters(), 4e-3)
    for _ in range(400):
        result = model.module(input_ids=sources, attention_mask=sources != 0, labels=labels)
        if result.logits.softmax(-1).gather(2, labels.clamp(min=0)[..., None])[labels >= 0].min() > 0.8:
            break
        optimiser.zero_grad()
        result.loss.backward()
        torch.nn.utils.clip_grad_norm_(model.module.parameters(), 1)
        optimiser.step()
    folder = tmp_path_factory.mktemp("taught")
    model.save(folder)
    return folder
