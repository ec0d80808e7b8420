"""The built-in picture categories, and the choice of pictures for a session's blocks.

A picture's id is its path under the server's `/pictures/`.
"""

from collections.abc import Collection, Mapping, Sequence
from random import Random

from rlwm.errors import InputError

Categories = Mapping[str, Sequence[str]]

# Chosen by a language model from Microsoft's Fluent Emoji, and not normed.
_NAMES = {
    "farm animals": "cow pig horse ewe rooster goat",
    "wild animals": "elephant giraffe zebra camel kangaroo gorilla",
    "birds": "owl penguin duck flamingo parrot peacock",
    "sea life": "octopus crab dolphin tropical-fish shark spiral-shell",
    "bugs": "butterfly honeybee ant lady-beetle snail spider",
    "fruit": "banana grapes red-apple pineapple watermelon strawberry",
    "vegetables": "carrot broccoli ear-of-corn onion hot-pepper potato",
    "sweets": "soft-ice-cream doughnut cookie lollipop chocolate-bar shortcake",
    "drinks": "hot-beverage glass-of-milk teapot beverage-box baby-bottle cup-with-straw",
    "plants": "cactus palm-tree evergreen-tree sunflower tulip maple-leaf",
    "sky": "sun crescent-moon rainbow cloud snowflake high-voltage",
    "road": "automobile bus bicycle tractor motor-scooter delivery-truck",
    "air-sea": "airplane helicopter rocket sailboat ship parachute",
    "clothes": "t-shirt jeans dress socks gloves scarf",
    "accessories": "glasses billed-cap handbag watch ring backpack",
    "instruments": "guitar drum trumpet violin musical-keyboard accordion",
    "tools": "hammer wrench screwdriver carpentry-saw axe ladder",
    "stationery": "pencil scissors paperclip straight-ruler pushpin envelope",
    "electronics": "laptop camera television headphone mobile-phone printer",
    "furniture": "bed chair door couch-and-lamp window mirror",
    "washing": "soap toothbrush bathtub broom bucket roll-of-paper",
    "sport": "soccer-ball ping-pong boxing-glove badminton ice-skate skateboard",
    "toys": "teddy-bear kite balloon puzzle-piece game-die yo-yo",
    "household": "key light-bulb candle alarm-clock umbrella spoon",
    "science": "microscope telescope magnet test-tube thermometer stethoscope",
    "body": "eye ear nose foot tooth mouth",
}
BUILTIN_CATEGORIES: Categories = {
    category: tuple(f"builtin/{name}.svg" for name in names.split())
    for category, names in _NAMES.items()
}


def require_enough(set_sizes: Sequence[int], categories: Categories) -> None:
    """Raise `InputError` unless each block can have a category of its own."""
    for size in sorted(set(set_sizes), reverse=True):
        needed = sum(other >= size for other in set_sizes)
        held = sum(len(pictures) >= size for pictures in categories.values())
        if held < needed:
            raise InputError(
                f"Each block, and practice, needs a category of its own: this design needs "
                f"{needed} with at least {size} pictures, and there are {held}. "
                "Add your own pictures, or use fewer or smaller blocks."
            )


def draw_pictures(
    rng: Random, set_sizes: Sequence[int], categories: Categories, seen: Collection[str]
) -> list[tuple[str, list[str]]]:
    """A category and its pictures for each set size, with as few seen ones as there can be."""
    require_enough(set_sizes, categories)
    seen = set(seen)
    names = rng.sample(sorted(categories), len(categories))
    unseen = {name: [p for p in categories[name] if p not in seen] for name in names}

    def cost(name: str, size: int) -> tuple[int, bool]:
        # Begun categories go first, which keeps whole ones for a later visit's large blocks.
        return max(size - len(unseen[name]), 0), len(unseen[name]) == len(categories[name])

    drawn = {}
    # Large blocks choose first, as any category that serves them would serve a small one too.
    for block, size in sorted(enumerate(set_sizes), key=lambda item: -item[1]):
        name = min((n for n in names if len(categories[n]) >= size), key=lambda n: cost(n, size))
        names.remove(name)
        pictures = rng.sample(unseen[name], min(size, len(unseen[name])))
        pictures += rng.sample([p for p in categories[name] if p in seen], size - len(pictures))
        rng.shuffle(pictures)
        drawn[block] = (name, pictures)
    return [drawn[block] for block in range(len(set_sizes))]
