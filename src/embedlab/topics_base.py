"""What the gensim wrappers share."""

from abc import ABC, abstractmethod
from typing import Any, Self

from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from embedlab.embeddings import seed_from


class GensimTransformer(TransformerMixin, BaseEstimator, ABC):
    """A subclass says how to read input, train and apply. With `_update`, it has `partial_fit`."""

    def fit(self, X: Any, y: Any = None) -> Self:
        return self._fit(X)

    @available_if(lambda self: hasattr(self, "_update"))
    def partial_fit(self, X: Any, y: Any = None) -> Self:
        """Update the model with more documents."""
        return self._fit(X, more=True)

    def transform(self, X: Any) -> Any:
        check_is_fitted(self, "model_")
        return self._apply(self._read(X, reset=False))

    def _fit(self, X: Any, more: bool = False, **metadata: Any) -> Self:
        if more and hasattr(self, "model_"):
            self._update(self._read(X, reset=False), **metadata)
        else:
            data = self._read(X, reset=True)
            if hasattr(self, "random_state"):
                self.seed_ = seed_from(self.random_state)
            self.model_ = self._train(data, **metadata)
        return self

    def _settings(self) -> dict[str, Any]:
        """The parameters for gensim, whose models each take their seed in a way of their own."""
        return {name: value for name, value in self.get_params().items() if name != "random_state"}

    @abstractmethod
    def _read(self, X: Any, reset: bool) -> Any: ...

    @abstractmethod
    def _train(self, data: Any, *args: Any, **metadata: Any) -> Any: ...

    @abstractmethod
    def _apply(self, data: Any) -> Any: ...
