"""Classifier heads behind one interface: `add` some labels, get `ready`, `predict`."""

import contextlib
import io

import faiss
import numpy as np
import torch
from avalanche.models import FeCAMClassifier, NCMClassifier
from avalanche.models.fecam import compute_covariance, compute_means
from avalanche.training.supervised import StreamingLDA
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from torch import Tensor
from torch.nn import functional

from benchmarks.data import Split
from brickwork.bricks.assembly import Assembly
from brickwork.storage.formats import brickfile


class Bricks:
    settings = (None,)

    def __init__(self, train: Split, classes: int, setting: None) -> None:
        self.train, self.bricks = train, []

    def add(self, vectors: Tensor, targets: Tensor, rows: np.ndarray) -> None:
        labels = targets.numpy().astype(str)  # An assembly sorts them as numbers.
        self.bricks += Split(self.train.encoder, vectors.numpy(), labels, self.train.hashes[rows]).bricks()

    def ready(self) -> None:
        self.assembly = Assembly(self.bricks)
        self.assembly.prepare()

    def predict(self, vectors: Tensor) -> Tensor:
        return torch.from_numpy(self.assembly.distances(vectors.numpy()).argmin(1))

    def size(self) -> int:
        return sum(len(brickfile.to_bytes(brick)) for brick in self.bricks)


class ClassMean:
    settings = (True, False)

    def __init__(self, train: Split, classes: int, normalise: bool) -> None:
        self.head = NCMClassifier(normalise)

    def add(self, vectors: Tensor, targets: Tensor, rows: np.ndarray) -> None:
        means = compute_means(vectors, targets)
        unit = self.head.normalize
        self.head.update_class_means_dict({k: mean / mean.norm() if unit else mean for k, mean in means.items()})

    def ready(self) -> None:
        self.head.eval()

    def predict(self, vectors: Tensor) -> Tensor:
        return self.head(vectors).argmax(1)

    def size(self) -> int:
        return self.head.class_means.nbytes


class _InvertedOnce(FeCAMClassifier):
    """Avalanche inverts each covariance on every call, and multiplies all pairs of queries. This does not."""

    def _mahalanobis(self, vectors: Tensor, class_means: Tensor, cov: Tensor) -> Tensor:
        offsets = functional.normalize(vectors, dim=-1) - functional.normalize(class_means, dim=-1)
        return ((offsets @ cov) * offsets).sum(1)


class Fecam:
    settings = ((1.0, 1.0, True), (0.3, 0.0, True), (3.0, 0.0, True), (0.3, 0.0, False))

    def __init__(self, train: Split, classes: int, setting: tuple[float, float, bool]) -> None:
        # Tukey's transform needs values above zero, and `edges` has already taken its square root.
        self.head = _InvertedOnce(tukey=False, shrink1=setting[0], shrink2=setting[1], covnorm=setting[2])

    def add(self, vectors: Tensor, targets: Tensor, rows: np.ndarray) -> None:
        self.head.update_class_means_dict(compute_means(vectors, targets))
        covariances = self.head.apply_cov_transforms(compute_covariance(vectors, targets))
        self.head.class_cov_dict |= {k: torch.linalg.inv(each) for k, each in covariances.items()}

    ready = ClassMean.ready
    predict = ClassMean.predict

    def size(self) -> int:
        return self.head.class_means.nbytes + sum(each.nbytes for each in self.head.class_cov_dict.values())


class StreamingLda:
    settings = (1e-6, 1e-5, 1e-4, 1e-3)

    def __init__(self, train: Split, classes: int, shrinkage: float) -> None:
        self.head = StreamingLDA(
            slda_model=torch.nn.Identity(),
            criterion=None,
            input_size=train.vectors.shape[1],
            num_classes=classes,
            shrinkage_param=shrinkage,
            evaluator=None,
        )

    def add(self, vectors: Tensor, targets: Tensor, rows: np.ndarray) -> None:
        if not self.head.num_updates:
            with contextlib.redirect_stdout(io.StringIO()):
                self.head.fit_base(vectors, targets)
        else:
            for vector, target in zip(vectors, targets, strict=True):
                self.head.fit(vector[None], target[None])

    def ready(self) -> None:
        self.head.predict(self.head.muK[:1])

    def predict(self, vectors: Tensor) -> Tensor:
        return self.head.predict(vectors).argmax(1)

    def size(self) -> int:
        return self.head.muK.nbytes + self.head.Sigma.nbytes


class RanPac:
    """McDonnell et al. (2023) with a frozen encoder: a random ReLU layer, and ridge regression on it."""

    settings = (1.0, 10.0, 100.0, 1000.0)
    WIDTH = 5000

    def __init__(self, train: Split, classes: int, ridge: float) -> None:
        self.projection = torch.randn(train.vectors.shape[1], self.WIDTH, generator=torch.Generator().manual_seed(0))
        self.gram, self.sums = ridge * torch.eye(self.WIDTH), torch.zeros(classes, self.WIDTH)

    def add(self, vectors: Tensor, targets: Tensor, rows: np.ndarray) -> None:
        for part, its_targets in zip(vectors.split(4096), targets.split(4096), strict=True):
            hidden = (part @ self.projection).relu()
            self.gram.addmm_(hidden.T, hidden)
            self.sums.index_add_(0, its_targets, hidden)

    def ready(self) -> None:
        self.weights = torch.linalg.solve(self.gram, self.sums.T)

    def predict(self, vectors: Tensor) -> Tensor:
        return ((vectors @ self.projection).relu() @ self.weights).argmax(1)

    def size(self) -> int:
        return self.gram.nbytes + self.sums.nbytes


class Neighbours:
    settings = (1, 3, 7)

    def __init__(self, train: Split, classes: int, neighbours: int) -> None:
        self.index, self.targets = faiss.IndexFlatL2(train.vectors.shape[1]), torch.zeros(0, dtype=torch.long)
        self.classes, self.neighbours = classes, neighbours

    def add(self, vectors: Tensor, targets: Tensor, rows: np.ndarray) -> None:
        self.index.add(vectors.numpy())
        self.targets = torch.cat([self.targets, targets])

    def ready(self) -> None:
        """A flat index needs no preparation."""

    def predict(self, vectors: Tensor) -> Tensor:
        distances, found = map(torch.from_numpy, self.index.search(vectors.numpy(), self.neighbours))
        votes = torch.zeros(len(vectors), self.classes)
        return votes.scatter_add_(1, self.targets[found], 1 / (distances + 1e-6)).argmax(1)

    def size(self) -> int:
        return self.index.ntotal * self.index.code_size + self.targets.nbytes


class Logistic:
    settings = (0.001, 0.01, 0.1, 1.0)

    def __init__(self, train: Split, classes: int, strength: float) -> None:
        regression = LogisticRegression(C=strength, max_iter=200, class_weight="balanced")
        self.head, self.kept = make_pipeline(StandardScaler(), regression), []

    def add(self, vectors: Tensor, targets: Tensor, rows: np.ndarray) -> None:
        self.kept.append((vectors, targets))

    def ready(self) -> None:
        self.head.fit(*(torch.cat(parts).numpy() for parts in zip(*self.kept, strict=True)))

    def predict(self, vectors: Tensor) -> Tensor:
        return torch.from_numpy(self.head.predict(vectors.numpy()))

    def size(self) -> int:
        return self.head[-1].coef_.nbytes + sum(vectors.nbytes for vectors, _ in self.kept)


HEADS = {
    "Bricks": Bricks,
    "NCM": ClassMean,
    "Streaming LDA": StreamingLda,
    "FeCAM": Fecam,
    "RanPAC": RanPac,
    "FAISS": Neighbours,
    "Logistic": Logistic,
}
