"""Training a model. `trainer.train` needs PyTorch, from the `train` extra; these names do not."""

from .data.corpus import Corpus, load_corpus
from .recipe import Recipe

__all__ = ["Corpus", "Recipe", "load_corpus"]
