"""The stages joined up: the one path that training, prediction and cross-validation take."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray
from threadpoolctl import threadpool_limits

from ..features.network import Network
from ..graphs.alignment import canonical_views, match_views, thumbnails
from ..io.progress import progress
from ..io.squares import Squares
from .adaptation import complete, guess_classes
from .codebook import Codebook, Resources, encode, select_codebook
from .description import Description, describe
from .framing import Framing
from .poses import draw_poses, is_exact
from .recipe import Recipe
from .svm import LinearSVM, Verdicts


@dataclass(frozen=True, eq=False)
class Trained:
    """All that prediction needs but the backbone's weights."""

    recipe: Recipe
    weights_sha256: str
    codebook: Codebook
    svm: LinearSVM
    uses_size: bool = False
    framing: Framing = field(default_factory=Framing)


def new_svm(recipe: Recipe) -> LinearSVM:
    """Return the recipe's SVM, untrained."""
    return LinearSVM(
        recipe.C,
        recipe.shrinkage or None,
        "balanced" if recipe.balance else None,
        recipe.reject if recipe.shrinkage else 0.0,
    )


@dataclass(frozen=True, eq=False)
class Pipeline:
    """Runs a recipe. In a description of n poses, row g·n + p is pose p of grain g."""

    recipe: Recipe
    network: Network
    seed: int
    n_threads: int | None
    verbose: bool

    def find_views(self, grains: Squares) -> NDArray[np.float32]:
        """Return the canonical views of these grains."""
        recipe = self.recipe
        return canonical_views(thumbnails(grains), recipe.n_views, recipe.n_angles, self.n_threads)

    def describe(
        self,
        grains: Squares,
        views: NDArray[np.float32],
        n_poses: int,
        sizes: NDArray[np.float32] | None = None,
    ) -> Description:
        """Run the network on each pose; `views` matter only to a recipe that turns pixels.

        `sizes`, from `grain_sizes`, are for a model that uses size.
        """
        step = max(1, self.network.batch_size // n_poses)
        with progress(total=len(grains), description="Network", enabled=self.verbose) as bar:
            for start in range(0, len(grains), step):
                batch = grains[start : start + step]
                rows = describe(self._pose(batch, views, n_poses), self.network, self.recipe)
                if start == 0:
                    described = rows.blank(len(grains) * n_poses)
                described.put(start * n_poses, rows)
                bar.update(len(batch))
        if sizes is None:
            return described
        return described.with_sizes(np.repeat(sizes, n_poses, axis=0), self.recipe.size_weight)

    def train(
        self,
        described: Description,
        views: NDArray[np.float32],
        grains: NDArray[np.intp],
        labels: NDArray,
        groups: NDArray,
        unlabelled: Description | None = None,
    ) -> Trained:
        """Fit the dictionary and the SVM on every pose of the grains with these indices alone.

        The SVM also trains on its surest guesses for the rows of `unlabelled`, which need no sizes.
        """
        recipe = self.recipe
        rows = (grains[:, None] * recipe.n_poses + np.arange(recipe.n_poses)).ravel()
        grain = rows // recipe.n_poses
        names, classes = np.unique(labels[grain], return_inverse=True)
        codebook = select_codebook(
            described, rows, classes, views, recipe, self.seed, self._resources
        )
        pooled = encode(described, rows, codebook, recipe, self._resources)
        group = np.unique(groups[grain], return_inverse=True)[1]
        typical = is_exact(rows % recipe.n_poses, recipe.n_poses)
        with threadpool_limits(self.n_threads, user_api="blas"):
            if unlabelled is not None:
                everyone = np.arange(len(unlabelled))
                extra = encode(unlabelled, everyone, codebook, recipe, self._resources)
                sizes = unlabelled.pooled.shape[1] + np.arange(described.n_sizes)
                guesses = guess_classes(np.delete(pooled, sizes, axis=1), classes, extra)
                pooled = np.vstack(
                    [pooled, complete(extra, guesses, pooled[:, sizes], classes, sizes)]
                )
                classes = np.append(classes, guesses.classes)
                group = np.append(group, group.max() + 1 + guesses.rows)
                typical = np.append(typical, np.ones(len(guesses.rows), dtype=bool))
            svm = new_svm(recipe).fit(pooled, names[classes], group, typical)
        return Trained(recipe, self.network.weights.sha256, codebook, svm, described.n_sizes > 0)

    def predict_proba(
        self, trained: Trained, described: Description, rows: NDArray[np.intp]
    ) -> NDArray[np.float64]:
        """Return the probabilities of the trained classes for these rows."""
        return self.judge(trained, described, rows).probabilities

    def judge(self, trained: Trained, described: Description, rows: NDArray[np.intp]) -> Verdicts:
        """Return those probabilities, and how familiar each row is."""
        pooled = encode(described, rows, trained.codebook, self.recipe, self._resources)
        return trained.svm.judge(pooled)

    def margins(
        self, trained: Trained, described: Description, rows: NDArray[np.intp]
    ) -> NDArray[np.float64]:
        """Return the SVM's margins for these rows, one column a trained class."""
        pooled = encode(described, rows, trained.codebook, self.recipe, self._resources)
        return trained.svm.margins(pooled)

    @property
    def _resources(self) -> Resources:
        return Resources(self.n_threads, self.network.placement.kernels)

    def _pose(self, grains: Squares, views: NDArray[np.float32], n_poses: int) -> Squares:
        poses = np.concatenate([draw_poses(grain, n_poses, self.seed) for grain in grains])
        if not self.recipe.turn_pixels:
            return poses
        turns = match_views(thumbnails(poses), views, self.recipe.n_angles, self.n_threads)
        return turns.move_pixels(poses)
