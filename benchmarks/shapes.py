"""Generated pictures of one or two coloured shapes, with a table of their captions.

python benchmarks/shapes.py FOLDER COUNT [SEED]
"""

import random
from pathlib import Path

import cyclopts
from PIL import Image, ImageDraw

COLOURS = {
    "red": (220, 30, 30),
    "green": (30, 160, 50),
    "blue": (30, 70, 220),
    "yellow": (235, 205, 20),
    "purple": (140, 40, 170),
    "black": (20, 20, 20),
}
CORNERS = {"circle": 60, "square": 4, "triangle": 3}


def draw_shape(pen: ImageDraw.ImageDraw, chance: random.Random, x: float, y: float) -> str:
    colour, shape = chance.choice(list(COLOURS)), chance.choice(list(CORNERS))
    shade = tuple(part + chance.randint(-20, 20) for part in COLOURS[colour])
    pen.regular_polygon((x, y, chance.randint(25, 45)), CORNERS[shape], chance.uniform(-20, 20), shade)
    return f"a {colour} {shape}"


def scene(chance: random.Random) -> tuple[Image.Image, str]:
    picture = Image.new("RGB", (224, 224), tuple(chance.randint(215, 255) for _ in range(3)))
    pen, across = ImageDraw.Draw(picture), chance.uniform(60, 164)
    relation = chance.choices([None, "to the left of", "above"], [1, 2, 2])[0]
    if not relation:
        return picture, draw_shape(pen, chance, across, chance.uniform(60, 164))
    places = [(along + chance.uniform(-12, 12), across + chance.uniform(-15, 15)) for along in (56, 168)]
    first, second = (draw_shape(pen, chance, *place[:: -1 if relation == "above" else 1]) for place in places)
    return picture, f"{first} {relation} {second}"


def generate(folder: Path, count: int, seed: int = 1) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    chance = random.Random(seed)
    with (folder / "captions.tsv").open("w", encoding="utf-8") as table:
        for number in range(count):
            picture, caption = scene(chance)
            picture.save(folder / f"{number}.png")
            print(f"{number}.png", caption, sep="\t", file=table)


if __name__ == "__main__":
    cyclopts.run(generate)
