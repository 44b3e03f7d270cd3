"""A model version: one self-describing, checksummed folder whose files run no code."""

import hashlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path, PureWindowsPath
from typing import Annotated, Self

from pydantic import BaseModel, ConfigDict, Field, JsonValue, ValidationError, model_validator

from isthmus.models.evidence.calibration import Calibration
from isthmus.models.evidence.summary import Evidence
from isthmus.models.evidence.zones import Zone, ZoneEdges

FORMAT_VERSION = 1
MANIFEST = "manifest.json"
CHECKSUMS = "checksums.txt"
EVIDENCE = "evidence.json"
SCORES = "scores.csv"
SEEN = "seen.txt"  # The fingerprints of the cases that shaped a bundle.
SHIPPED_FOLDER = Path(__file__).parent / "shipped"

# Safe as a file name and in a URL, so that nothing in a bundle can point outside its folder.
NAME_PATTERN = r"^[a-z0-9][a-z0-9._-]{0,63}$"
Name = Annotated[str, Field(pattern=NAME_PATTERN)]


class BundleError(Exception):
    """Says why a folder is no usable bundle."""


class Part(BaseModel):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False)


class NetworkSpec(Part):
    """The graph is in `<name>.onnx` and its weights are in `<name>.safetensors`."""

    architecture: str = Field(description="A key of `networks.catalogue.ARCHITECTURES`")
    options: dict[str, JsonValue] = Field({}, description="Keyword arguments of that architecture")


class TrainingData(Part):
    name: str
    use: str
    credit: str
    terms: str


class Manifest(Part):
    format_version: int = FORMAT_VERSION
    task: Name
    version: Name
    recipe: Name
    simulated: bool = Field(description="Trained on simulated data")
    classes: list[str] = Field(min_length=2)
    further_labels: list[str] = Field([], description="Labels that a data set may hold besides the classes")
    priors: list[Annotated[float, Field(gt=0, lt=1)]] = Field(description="Class shares in the training cohort")
    positive_class: str | None = Field(description="What zones and prevalence refer to, for two classes")
    members: dict[str, str] = Field(description="A short description of each voter, by name")
    networks: dict[Name, NetworkSpec]
    preprocessing: dict[str, JsonValue] = Field(description="Validated by the code that serves the recipe")
    calibration: Calibration
    zone_edges: ZoneEdges | None
    intended_use: str
    minimum_age_years: float | None
    limits: list[str]
    training_data: list[TrainingData]

    @model_validator(mode="after")
    def _classes_agree(self) -> Self:
        if not len(self.classes) == len(self.priors) == len(self.calibration.biases):
            raise ValueError("Classes, priors and calibration biases must be equally many.")
        if self.positive_class not in (None, *self.classes) or (self.zone_edges and not self.positive_class):
            raise ValueError("Zones need a positive class, which must be one of the classes.")
        return self

    @property
    def cohort_prevalence(self) -> float | None:
        return self.priors[self.classes.index(self.positive_class)] if self.positive_class else None

    def zone_of(self, cohort_probabilities: Sequence[float]) -> Zone | None:
        if not (self.zone_edges and self.positive_class):
            return None
        return self.zone_edges.zone_of(cohort_probabilities[self.classes.index(self.positive_class)])


@dataclass(frozen=True)
class Bundle:
    folder: Path
    manifest: Manifest

    @classmethod
    def open(cls, folder: Path) -> Self:
        """Read the manifest alone. Whoever runs or stores the weights calls `verify` too."""

        class Header(BaseModel):
            format_version: int

        try:
            text = (folder / MANIFEST).read_bytes()
            if (found := Header.model_validate_json(text).format_version) > FORMAT_VERSION:
                raise BundleError(f"The bundle has format {found}; upgrade Isthmus to use it.")
            return cls(folder, Manifest.model_validate_json(text))
        except OSError as error:
            raise BundleError(f"{folder.name} is no bundle: it has no readable {MANIFEST}.") from error
        except ValidationError as error:
            first = error.errors()[0]
            where = ".".join(map(str, (MANIFEST, *first["loc"])))
            if first["loc"][:1] == ("networks",) and points_outside(str(first["input"])) and "[key]" in first["loc"]:
                raise BundleError(f"The bundle points outside its folder, in {MANIFEST}.") from error
            raise BundleError(f"The bundle is damaged: {where}: {first['msg']}") from error

    @cached_property
    def evidence(self) -> Evidence:
        return Evidence.model_validate_json((self.folder / EVIDENCE).read_bytes())

    def seen(self) -> set[str]:
        """The fingerprints of the cases that trained or calibrated it."""
        return set((self.folder / SEEN).read_text().split())

    @cached_property
    def checksum(self) -> str:
        """Stands for every byte of a verified bundle."""
        return file_digest(self.folder / CHECKSUMS)

    def verify(self) -> Self:
        if not (self.folder / CHECKSUMS).is_file():
            raise BundleError(f"The bundle is damaged: it has no {CHECKSUMS}.")
        listed = (self.folder / CHECKSUMS).read_text(errors="replace").splitlines()
        if any(points_outside(line.partition("  ")[2]) for line in listed):
            raise BundleError(f"The bundle points outside its folder, in {CHECKSUMS}.")
        if differing := set(listed) ^ set(_checksum_lines(self.folder)):
            names = ", ".join(sorted({line.partition("  ")[2] for line in differing}))
            raise BundleError(f"The bundle is damaged: {names} changed, went missing or was added.")
        return self


def points_outside(name: str) -> bool:
    path = PureWindowsPath(name)  # Reads both kinds of slash.
    return bool(path.anchor) or ".." in path.parts


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _checksum_lines(folder: Path) -> list[str]:
    """In the format of `sha256sum`. Hidden files, which file managers leave behind, are never read."""
    paths = [path for path in sorted(folder.glob("[!.]*")) if path.name != CHECKSUMS]
    if odd := [path.name for path in paths if path.is_symlink() or not path.is_file()]:
        raise BundleError(f"A bundle holds plain files only, and {odd[0]} is a link or a folder.")
    return [f"{file_digest(path)}  {path.name}" for path in paths]


def write_seen(folder: Path, fingerprints: Iterable[str]) -> None:
    (folder / SEEN).write_text("\n".join(sorted(set(fingerprints))) + "\n")


def seal(folder: Path, manifest: Manifest, evidence: Evidence) -> Bundle:
    """Make a bundle of a folder that already holds the weights and the held-out scores."""
    (folder / MANIFEST).write_text(manifest.model_dump_json(indent=2) + "\n", encoding="utf-8")
    (folder / EVIDENCE).write_text(evidence.model_dump_json() + "\n", encoding="utf-8")
    (folder / CHECKSUMS).write_text("\n".join(_checksum_lines(folder)) + "\n", encoding="utf-8")
    return Bundle(folder, manifest)


def shipped_bundles() -> list[Bundle]:
    return [Bundle.open(path.parent) for path in sorted(SHIPPED_FOLDER.glob(f"*/{MANIFEST}"))]
