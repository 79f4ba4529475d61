"""An LSTM with attention and input feeding, behind the interface that training and search use.

B sentences, K decoder inputs for each, T tokens, S source tokens, N rows, H hidden units, L layers.
Without an `attention_slope`, the pass equals fairseq's own.
"""

from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import torch
from safetensors.torch import load_model, save_model
from torch import Tensor
from torch.nn import functional

from gec_eb_lib.difftag.lstm.kernels import ReusedFactor, run_padded
from gec_eb_lib.difftag.lstm.network import build_network
from gec_eb_lib.difftag.lstm.places import distances, places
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
    slope: float  # what attention pays for each symbol that it looks away from its place

    def weights(self, queries: Tensor, place: Tensor) -> Tensor:
        """(B, K, H), (B, K) -> (B, K, S)"""
        scores = self.keys(queries) + self.mask
        if self.slope:
            scores = scores - self.slope * distances(place, scores.shape[-1])
        return scores.softmax(-1)

    def attend(self, queries: Tensor, place: Tensor) -> Tensor:
        return self.values(self.weights(queries, place))


class Beams:
    """What a beam search steps through. It holds the last step's states alone, and the symbols so far."""

    def __init__(self, model: "LstmModel", sources: Sequence[Ids], max_steps: int) -> None:
        self.model, self.encoded = model, model.encode(sources)
        self.state: State | None = None
        self.prefixes = Tensor()

    def extend(self, sentences: Tensor, parents: Tensor, tokens: Tensor) -> tuple[Tensor, Tensor]:
        slots = torch.arange(len(sentences), device=sentences.device)
        ranks = slots - torch.searchsorted(sentences, sentences)  # of each row within its sentence
        self.prefixes = torch.column_stack([self.prefixes[parents], tokens] if self.state else [tokens])

        def by_sentence(rows: Tensor) -> Tensor:
            grid = rows.new_zeros(len(self.encoded.mask), int(ranks.max()) + 1, *rows.shape[1:])
            return grid.index_put_((sentences, ranks), rows)

        def attend(rows: Tensor) -> Tensor:
            place = self.model.places(self.prefixes)[:, -1]
            return self.encoded.attend(by_sentence(rows), by_sentence(place))[sentences, ranks]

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
        mask, slope = self.additive(grid[:, None] >= 0), self.settings.attention_slope
        return Encoded(mask, ReusedFactor(keys.mT), ReusedFactor(values), start, slope)

    def places(self, prefixes: Tensor) -> Tensor:
        """A domain's token comes before the source's own symbols."""
        return places(prefixes) + bool(self.vocabulary.domains)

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
        encoded, inputs = self.encode([source]), self.decoder_inputs([[output]])
        queries = torch.stack([state.hiddens[-1] for state in self._read(encoded, inputs)], dim=1)
        return encoded.weights(queries, self.places(inputs.tokens[inputs.layout.node_at[0]]))[0]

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

        def attend(place: Tensor, rows: Tensor) -> Tensor:
            return memory.attend(rows.unflatten(0, place.shape), place).flatten(0, 1)

        states = [
            memory.start.select(torch.arange(n_sentences, device=grid.device).repeat_interleave(n_inputs))
        ]
        embedded = self.module.decoder.embed_tokens(grid.flatten(0, 1))
        reached = self.places(grid.flatten(0, 1)).view_as(grid)
        for symbols, place in zip(embedded.unbind(1), reached.unbind(2), strict=True):
            states.append(self.step(symbols, states[-1], partial(attend, place)))
        return states[1:]
