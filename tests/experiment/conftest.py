import pytest

TINY_PROFILE = """
extends = "smoke"
dev = "sample.dev"
tests = ["mine"]
beam = 2

[corpora.mine]
files = ["mine.tsv"]

[model]
backend = "transformers"
vocabulary_size = 300

[[base]]
corpora = ["sample.train"]
max_sentences = 40
batch_tokens = 256
learning_rate = 3e-3

[finetune]
corpora = ["sample.train"]
max_sentences = 13
batch_tokens = 80

[augmentation]
alignment = "plain"
n_candidates = 3
"""


@pytest.fixture(scope="module")
def tiny_profile(tmp_path_factory):
    folder = tmp_path_factory.mktemp("profile")
    (folder / "mine.tsv").write_text("She go home .\tShe goes home .\nIt rains .\tIt rains .\n")
    (folder / "tiny.toml").write_text(TINY_PROFILE)
    return folder / "tiny.toml"
