"""What a model reads in place of something that it could damage. Models copy both kinds, and inflect around them."""

NAMES = [f"{letter}{digit}" for letter in "XQ" for digit in range(1, 10)]
NUMBERS = [str(number) for number in range(37, 99, 2)]
