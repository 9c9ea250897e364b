"""Generalized label tree embeddings, on arrays."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from earmark.glte.transformer import GLTE

__all__ = ["GLTE"]


def __getattr__(name: str) -> Any:
    """A trained model needs only `fitted`, and so not scikit-learn."""
    if name not in __all__:
        raise AttributeError(name)
    from earmark.glte.transformer import GLTE

    return GLTE
