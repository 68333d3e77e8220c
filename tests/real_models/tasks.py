"""Generated tasks that models of this size can sometimes solve: look up one value, and repeat it."""

import random

_FIRST = ["red", "blue", "green", "black", "white", "steel", "wooden", "glass", "paper", "silver"]
_SECOND = ["bolts", "cups", "lamps", "chairs", "boxes", "plates", "pens", "rings", "bells", "keys"]
_QUESTIONS = ["How many {} are in stock?", "Check the stock of {}.", "How many {} do we have?"]

_TOOL = {
    "name": "stock",
    "description": "Counts an item.",
    "parameters": {"properties": {"item": {"type": "string"}}, "required": ["item"]},
}


def _look_up(question, item, number):
    return {
        "says": question.format(item),
        "results": [{"tool": "stock", "arguments": {"item": item}, "result": str(number)}],
    }


def tasks(sessions, turns=3):
    """The fields of a plan."""
    chance = random.Random(0)

    def turn(noun):
        item, number = f"{chance.choice(_FIRST)} {noun}", chance.randrange(100, 1000)
        return _look_up(chance.choice(_QUESTIONS), item, number) | {"answer": {"number": number, "calls": "stock"}}

    shown = [(_QUESTIONS[0], "brass nails", 52), (_QUESTIONS[1], "wool hats", 17)]
    return {
        "system": "Use the tool, then answer.",
        "tools": [_TOOL],
        "examples": [_look_up(*one) | {"reply": f"We have {one[2]}."} for one in shown],
        "sessions": [
            {"id": f"stock-{number}", "turns": [turn(noun) for noun in chance.sample(_SECOND, turns)]}
            for number in range(1, sessions + 1)
        ],
    }
