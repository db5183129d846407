"""`generate`: a recipe's pictures and graphs, written out as a dataset."""

from pathlib import Path

import numpy as np

from sgg_keras.data.formats import write_graphs
from sgg_keras.data.splits import SPLITS
from sgg_keras.data.synthetic.canvases import CanvasRecipe, paint, split_layouts, with_pictures
from sgg_keras.data.synthetic.fashion_mnist import FashionMnist, load_items
from sgg_keras.data.synthetic.scenes import SceneRecipe, generate_scenes
from sgg_keras.errors import InputError
from sgg_keras.files import filling
from sgg_keras.graphs.scene_graph import SceneGraph
from sgg_keras.progress import progress
from sgg_keras.settings import locate, read_yaml


def generate(
    recipe: str | Path, folder: Path, count: int | None = None, data: Path | None = None
) -> dict[str, int]:
    """Writes each split's pictures and its `.jsonl`, and returns the number of images in each.

    `count` images in all are shared out as the recipe shares its own.
    """
    path = locate(recipe, "synthetic", "recipe")
    values = read_yaml(path)
    settings = (SceneRecipe if values.get("kind") == "scenes" else CanvasRecipe).parse(values, path)
    # Hidden entries, such as `.DS_Store` or what a killed command left, are in nobody's way.
    if folder.is_file() or any(folder.glob("[!.]*")):
        raise InputError(f"{folder} is not empty. Choose a new or empty folder.")
    sizes = {split: getattr(getattr(settings, "counts", settings), split) for split in SPLITS}
    if count is not None:
        held = {split: count * sizes[split] // sum(sizes.values()) for split in SPLITS[1:]}
        sizes = {"train": count - sum(held.values()), **held}
    items = load_items(data)
    with filling(folder) as partial:
        for split in (split for split in SPLITS if sizes[split]):
            graphs = _graphs(settings, items, split, sizes[split])
            (partial / split).mkdir(parents=True)
            for index, graph in enumerate(progress(graphs, f"Writing {split}")):
                graph.image, graph.folder = f"{split}/{index:06d}.png", partial
                assert graph.picture is not None
                graph.picture.save(partial / graph.image, compress_level=1)
            write_graphs(partial / f"{split}.jsonl", graphs)
    return sizes


def _graphs(
    recipe: SceneRecipe | CanvasRecipe, items: FashionMnist, split: str, count: int
) -> list[SceneGraph]:
    if isinstance(recipe, SceneRecipe):
        return generate_scenes(recipe, items, split, count)
    own = items.split(split)
    layouts = split_layouts(recipe, own, split, max(count, getattr(recipe.counts, split)))[:count]
    canvases = paint(recipe, own, layouts, np.random.RandomState(SPLITS.index(split)))
    return with_pictures(layouts.graphs(recipe.size), canvases)
