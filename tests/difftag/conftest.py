import pytest
import torch

from gec_eb_lib.difftag.lstm.model import LstmModel
from gec_eb_lib.difftag.lstm.symbols import count_symbols
from gec_eb_lib.runtime.hardware import Hardware
from gec_eb_lib.settings import Lstm
from gec_eb_lib.text.examples import Example


@pytest.fixture
def lstm():
    """Makes one with random weights, large enough that its outputs vary."""
    pytest.importorskip("fairseq")

    def make(unit="word", bidirectional=False, domains=(), text="he go goes to the shop .", **keys):
        torch.manual_seed(0)
        symbols = count_symbols([Example(text, (text,))], unit, 100, domains)
        settings = Lstm(**{"hidden": 12, "embedding": 8, "filters": 6, "filter_width": 3} | keys)
        model = LstmModel(symbols, settings, bidirectional, Hardware())
        for parameter in model.module.parameters():
            torch.nn.init.normal_(parameter, std=0.4)
        return model

    return make
