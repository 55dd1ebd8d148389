"""The names of RandomPet. The vault keeps only digits, so a change to these lists would rename users' objects."""

DIGITS_PER_WORD = 2
_ADJECTIVES = """
    able agile amber ample azure balmy bold brave breezy bright brisk busy calm candid cheery civil clean clear clever
    cool cosmic cosy crisp curly daring dapper deft eager early easy even fair fancy fast fine firm fleet fond frank
    free fresh gentle giving glad golden grand great happy hardy hearty honest humble ideal jolly keen kind large light
    lively loyal lucid lucky mellow merry mighty mild modest neat nimble noble open patient plucky polite proud quick
    quiet rapid ready rosy royal sharp shiny silver sleek smart smooth snug solid steady sunny sure swift tidy true
    trusty vivid warm wise witty
"""
_ANIMALS = """
    alpaca ant badger bat bear beaver bee bison bobcat camel carp cat cheetah cod colt condor corgi coyote crab crane
    cricket crow deer dingo dog dolphin dove duck eagle eel egret elk emu falcon ferret finch fox frog gazelle gecko
    gibbon goat goose gopher gull hare hawk heron horse hound ibex ibis impala jackal jaguar jay kiwi koala lamb lark
    lemur lion llama lynx macaw magpie marmot marten mink mole moose moth newt ocelot orca osprey otter owl panda parrot
    pelican penguin pony puffin puma quail rabbit raven robin salmon seal shrew stork swan tapir tiger toucan trout
    walrus wren
"""


def words_of(value: str) -> list[str]:
    """Adjectives, then an animal. A value that is not digits was imported from Pulumi, and is the name itself."""
    if not value.isdecimal():
        return [value]
    *adjectives, animal = (int(value[at : at + DIGITS_PER_WORD]) for at in range(0, len(value), DIGITS_PER_WORD))
    return [*(_ADJECTIVES.split()[number] for number in adjectives), _ANIMALS.split()[animal]]
