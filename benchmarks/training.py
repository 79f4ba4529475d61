"""One DA update and one batch's DM rewards, against a whole pass for each decoder input."""

from functools import partial

from benchmarks import workload
from benchmarks.plain_training import plain_rewards, plain_updater
from benchmarks.timing import race
from gec_eb_lib.methods.ce import Setup
from gec_eb_lib.methods.da import DataAugmentation
from gec_eb_lib.methods.dm import DataManipulation
from gec_eb_lib.models.batches import Batch, count_tokens
from gec_eb_lib.models.model import Model
from gec_eb_lib.settings import Augmentation, Stage
from gec_eb_lib.training.loop import Updater

N_BATCHES = 3


def run() -> dict[str, float]:
    model = workload.cpu_model()
    batches = workload.typical_batches(model, N_BATCHES)
    return ratios(model, batches) | float32_errors(batches[1][:6])


def ratios(model: Model, batches: list[Batch]) -> dict[str, float]:
    setup = Setup(model, Stage(), 1, 0)
    n_tokens, few = sum(map(count_tokens, batches)), batches[0][:4]
    n_nodes = sum(len(model.decoder_inputs([(p.target, *p.candidates) for p in b]).tokens) for b in batches)

    ours, plain = Updater(DataAugmentation(setup)), plain_updater(setup)
    steps = {"ours": partial(ours.step, rate=0.0), "plain": partial(plain.step, rate=0.0)}
    da_seconds, _ = race(steps, batches, few, "DA updates")
    # Whichever side comes first pays for the heap's growth, which a long run pays only once.
    warm_seconds, _ = race(steps, batches, few, "DA updates again")
    gradient = plain.gradient
    del ours, plain, steps  # with Adam's moments

    dm = DataManipulation(setup)
    dm.rewards.measure_dev_gradient(batches[-1][:4])
    rewards = {
        "ours": dm.rewards.of,
        "plain": lambda batch: plain_rewards(model, batch, dm.rewards.dev_gradient.vector, gradient),
    }
    dm_seconds, _ = race(rewards, batches, few, "DM rewards")
    return {
        "da_step": da_seconds["plain"] / da_seconds["ours"],
        "da_step_warm": warm_seconds["plain"] / warm_seconds["ours"],
        "dm_reward": dm_seconds["plain"] / dm_seconds["ours"],
        "da_tokens_per_second": n_tokens / da_seconds["ours"],
        "tree_nodes_per_token": n_nodes / n_tokens,
    }


def float32_errors(batch: Batch) -> dict[str, float]:
    """Pads are left unmasked here: transformers' own pass cannot make a pad take up no position."""
    setup = Setup(workload.cpu_model(float32=True), Stage(clip_norm=0), 1, 0, Augmentation(mask_pads=False))
    ours, plain = Updater(DataAugmentation(setup)), plain_updater(setup)
    our_loss, plain_loss = ours.step(batch, 0.0)[0], plain.step(batch, 0.0)[0]
    difference = ours.gradient.vector - plain.gradient.vector
    return {
        "da_loss_error": float(abs(our_loss / plain_loss - 1)),
        "da_gradient_error": float(difference.norm() / plain.gradient.vector.norm()),
    }
