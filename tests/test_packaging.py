import importlib.metadata
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

from sgg_keras.inference.loading import PRETRAINED

ROOT = Path(__file__).parents[1]
FOLDERS = ("sgg_keras", "configs", "tuning", "synthetic")


def test_the_wheel_is_whole_and_works_from_another_folder(tmp_path):
    source, site = tmp_path / "source", tmp_path / "site"
    for name in FOLDERS:
        shutil.copytree(ROOT / name, source / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("setup.cfg", "pyproject.toml", "README.md", "LICENSE", "NOTICE"):
        shutil.copy(ROOT / name, source)
    expected = {path.relative_to(source) for name in FOLDERS for path in (source / name).rglob("*.*")}
    subprocess.run(
        [sys.executable, "-m", "pip", "wheel", "-q", "--no-deps", "-w", tmp_path, source], check=True
    )

    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        wheel.extractall(site)
    assert {path.name.partition("-")[0] for path in site.iterdir()} == {"sgg_keras"}
    metadata = importlib.metadata.PathDistribution(next(site.glob("*.dist-info")))
    # What TFDS, keras-tuner and TensorFlow need but do not declare.
    assert {"importlib_resources", "tensorboard", "numpy<2.6,>=2"} <= set(metadata.requires)
    assert [
        path for path in expected if not ((site / path).exists() or (site / "sgg_keras" / path).exists())
    ] == []
    weights = list((site / "sgg_keras/inference/weights").glob("*.keras"))
    assert {path.stem for path in weights} == PRETRAINED.keys() - {"geometry"}
    assert sum(path.stat().st_size for path in weights) < 15_000_000

    probe = "from sgg_keras.settings import shipped; print(shipped('tuning')['squat'])"
    found = subprocess.run(
        [sys.executable, "-c", probe], cwd=site, capture_output=True, text=True, check=True
    )
    assert Path(found.stdout.strip()).resolve() == site / "sgg_keras/tuning/squat.yaml"
