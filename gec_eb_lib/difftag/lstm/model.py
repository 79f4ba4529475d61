"""An LSTM with attention and input feeding, behind the interface that training and search use.

B sentences, K decoder inputs for each, T tokens, S source tokens, N rows, H hidden units, L layers.
The pass equals fairseq's own.
"""

from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, NamedTuple

import torch
from safetensors.torch import load_model, save_model
from torch import Tensor
from torch.nn import functional

from gec_eb_lib.difftag.lstm.kernels import ReusedFactor, run_padded
from gec_eb_lib.difftag.lstm.network import build_network
from gec_eb_lib.difftag.lstm.symbols import PAD, Symbols
from gec_eb_lib.models.model import Memory, Model
from gec_eb_lib.models.packing import Packed, to_grid
from gec_eb_lib.models.vocabulary import Ids
from gec_eb_lib.runtime.files import read_json, write_json
from gec_eb_lib.runtime.hardware import Hardware
from gec_eb_lib.settings import Lstm

FORMAT = 1
SHAPE_FILE, WEIGHTS_FILE = "lstm.json", "lstm.safetensors"


class State(NamedTuple):
    hiddens: Sequence[Tensor]  # L of (N, H)
    cells: Sequence[Tensor]
    output: Tensor  # (N, H): what the next step is fed, and what the logits come from

    def select(self, rows: Tensor) -> "State":
        return State([h[rows] for h in self.hiddens], [c[rows] for c in self.cells], self.output[rows])


@dataclass(frozen=True)
class Encoded(Memory):
    """The (B, H, S) keys and (B, S, H) values have both of attention's projections applied."""

    keys: ReusedFactor
    values: ReusedFactor
    start: State

    def weights(self, queries: Tensor) -> Tensor:
        """(B, K, H) -> (B, K, S)"""
        return (self.keys(queries) + self.mask).softmax(-1)

    def attend(self, queries: Tensor) -> Tensor:
        return self.values(self.weights(queries))


class Beams:
    """What a beam search steps through. It holds the last step's states alone."""

    def __init__(self, model: "LstmModel", sources: Sequence[Ids], max_steps: int) -> None:
        self.model, self.encoded = model, model.encode(sources)
        self.state: State | None = None

    def extend(self, sentences: Tensor, parents: Tensor, tokens: Tensor) -> tuple[Tensor, Tensor]:
        slots = torch.arange(len(sentences), device=sentences.device)
        ranks = slots - torch.searchsorted(sentences, sentences)  # of each row within its sentence

        def attend(rows: Tensor) -> Tensor:
            grid = rows.new_zeros(len(self.encoded.mask), int(ranks.max()) + 1, rows.shape[1])
            grid[sentences, ranks] = rows
            return self.encoded.attend(grid)[sentences, ranks]

        before = self.state.select(parents) if self.state else self.encoded.start.select(sentences)
        self.state = self.model.step(self.model.module.decoder.embed_tokens(tokens), before, attend)
        return self.model.project(self.state.output).log_softmax(-1), slots


class LstmModel(Model):
    module: Any
    vocabulary: Symbols
    n_positions = 4096
    beams, batch_scale = Beams, 8

    def __init__(self, symbols: Symbols, settings: Lstm, bidirectional: bool, hardware: Hardware) -> None:
        self.settings, self.bidirectional = settings, bidirectional
        super().__init__(build_network(symbols, settings, bidirectional), symbols, hardware)
        self.module.encoder.lstm.train()  # cuDNN has no gradients otherwise; `encode` sets its dropout
        for table in self.module.modules():
            if isinstance(table, torch.nn.Embedding):  # every batch uses most rows of a small one
                table.sparse = table.sparse and table.num_embeddings > 1000

    @property
    def n_symbols(self) -> int:
        return self.vocabulary.size

    def encode(self, sources: Sequence[Ids]) -> Encoded:
        encoder, decoder = self.module.encoder, self.module.decoder
        grid = self.hardware.put(to_grid(sources))
        encoder.lstm.dropout = self.dropout_rate
        ids = grid.where(grid >= 0, PAD)
        if grid.is_cuda:
            states, hiddens, cells, _ = encoder(ids, (grid >= 0).sum(1), False)
        else:
            states, hiddens, cells = run_padded(encoder.lstm, encoder.embed_tokens(ids.T), grid.T < 0)
        if decoder.encoder_hidden_proj:
            hiddens, cells = decoder.encoder_hidden_proj(hiddens), decoder.encoder_cell_proj(cells)
        states, attention = states.transpose(0, 1), decoder.attention
        keys = states @ attention.input_proj.weight
        values = functional.linear(states, attention.output_proj.weight[:, : states.shape[-1]])
        start = State(hiddens.unbind(), cells.unbind(), torch.zeros_like(hiddens[0]))
        return Encoded(self.additive(grid[:, None] >= 0), ReusedFactor(keys.mT), ReusedFactor(values), start)

    def step(self, embedded: Tensor, state: State, attend: Callable[[Tensor], Tensor]) -> State:
        decoder, rate = self.module.decoder, self.dropout_rate
        hiddens: list[Tensor] = []
        cells: list[Tensor] = []
        below = torch.cat([embedded, state.output], dim=1)
        for layer, *before in zip(decoder.layers, state.hiddens, state.cells, strict=True):
            hidden, cell = layer(below, before)
            hiddens, cells = [*hiddens, hidden], [*cells, cell]
            below = functional.dropout(hidden, rate)
        own_part = decoder.attention.output_proj.weight[:, -decoder.hidden_size :]
        output = torch.addmm(attend(hidden), hidden, own_part.T).tanh()
        return State(hiddens, cells, functional.dropout(output, rate))

    def project(self, states: Tensor) -> Tensor:
        decoder = self.module.decoder
        return decoder.output_layer(
            decoder.additional_fc(states) if hasattr(decoder, "additional_fc") else states
        )

    def decode(self, memory: Memory, inputs: Packed) -> Tensor:
        outputs = torch.stack([state.output for state in self._read(memory, inputs)], dim=1)  # (B * K, T, H)
        return self.project(inputs.layout.gather(outputs.flatten(0, 1)))

    @torch.no_grad()
    def attention(self, source: Ids, output: Ids) -> Tensor:
        """(T, S): where the model looks as it writes each symbol of `output`."""
        encoded = self.encode([source])
        states = self._read(encoded, self.decoder_inputs([[output]]))
        return encoded.weights(torch.stack([state.hiddens[-1] for state in states], dim=1))[0]

    def save(self, folder: Path) -> None:
        shape = asdict(self.settings.shape)
        write_json(folder / SHAPE_FILE, FORMAT, {"settings": shape, "bidirectional": self.bidirectional})
        save_model(self.module, str(folder / WEIGHTS_FILE))
        self.vocabulary.save(folder)

    @classmethod
    def load(cls, folder: Path, hardware: Hardware) -> "LstmModel":
        shape = read_json(folder / SHAPE_FILE, FORMAT)
        model = cls(Symbols.load(folder), Lstm(**shape["settings"]), shape["bidirectional"], hardware)
        load_model(model.module, folder / WEIGHTS_FILE)
        return model

    def _read(self, memory: Memory, inputs: Packed) -> list[State]:
        """The state after each of the T inputs."""
        assert isinstance(memory, Encoded)
        grid = inputs.tokens[inputs.layout.node_at]  # (B, K, T)
        n_sentences, n_inputs = grid.shape[:2]

        def attend(rows: Tensor) -> Tensor:
            return memory.attend(rows.unflatten(0, (n_sentences, n_inputs))).flatten(0, 1)

        states = [
            memory.start.select(torch.arange(n_sentences, device=grid.device).repeat_interleave(n_inputs))
        ]
        for embedded in self.module.decoder.embed_tokens(grid.flatten(0, 1)).unbind(1):
            states.append(self.step(embedded, states[-1], attend))
        return states[1:]
