"""What the language model is asked. The paper's own wording is not public."""

from harness.study.language_model import Question
from harness.study.sampling import PATTERNS

EXTRACT = Question(
    "From a video's caption, name the main subject, that subject as one noun, the place, the action and the kind of "
    f"motion, separated by |. The kinds of motion are: {', '.join(PATTERNS)}. Write none for what the caption lacks.",
    [
        ("A brown dog runs along the beach", "a brown dog | dog | beach | running | biological motion"),
        ("Milk pours into a glass in a kitchen", "milk | milk | kitchen | pouring | fluid dynamics"),
        ("Heavy snow falls on a village", "heavy snow | snow | village | falling | weather phenomena"),
        ("An old tram rolls through the square", "an old tram | tram | square | rolling | mechanical motion"),
        (
            "A flock of geese circles over a lake",
            "a flock of geese | goose | lake | circling | collective behaviour",
        ),
        ("A candle burns in a chapel", "a candle | candle | chapel | burning | energy transfer"),
    ],
)
WRITE = Question(
    "Write one sentence for a text-to-video model that shows this subject doing this action in this place.",
    [
        (
            "Subject: a grey cat. Place: garden. Action: jumping.",
            "A grey cat jumps from a low wall into a sunny garden.",
        ),
        (
            "Subject: a red bus. Place: bridge. Action: turning.",
            "A red bus turns slowly onto a wide stone bridge.",
        ),
    ],
)
REFINE = Question(
    "Rewrite the sentence so that it is fluent and its motion is concrete and visible. Keep the subject, the place "
    "and the action. Answer with the one sentence.",
    [
        (
            "A cat is jumping, garden.",
            "A cat crouches and jumps across a garden path, its tail stretched out.",
        ),
        ("A red bus turns on a bridge.", "A red bus turns onto a bridge, leaning as its wheels swing round."),
    ],
)
JUDGE = Question(
    "Is this scene possible in the real world? Answer yes or no.",
    [
        ("A teapot gallops on the surface of the sun.", "no"),
        ("A horse trots across a field, its mane lifting in the wind.", "yes"),
        ("A red bus turns onto a bridge, leaning as its wheels swing round.", "yes"),
        ("Waves roll onto a beach, their foam sliding over the sand.", "yes"),
    ],
)
