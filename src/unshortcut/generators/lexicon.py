"""The grammar's words, by linguistic class.

`Context.pick` deals each list out by position: of every six items the first four train, the fifth
is for dev probes and the sixth for test probes. Core members of a closed class therefore stand in
the first four places.
"""


def _items(text: str) -> list[str]:
    return [" ".join(item.split()) for item in text.split(",")]


PEOPLE = """baker nurse pilot farmer plumber dancer sailor waiter butcher painter driver tailor
gardener mechanic singer soldier clerk dentist barber carpenter librarian coach referee chef
neighbor cousin landlord tenant customer passenger visitor reporter editor poet engineer architect
captain guard detective mayor priest monk hunter miner shepherd merchant cashier janitor surgeon
pharmacist translator photographer musician drummer violinist swimmer cyclist climber teacher pupil
intern apprentice volunteer inspector accountant auditor diplomat minister governor sheriff courier
porter florist jeweler welder electrician programmer designer analyst historian chemist biologist
girl boy uncle aunt friend stranger guest owner buyer seller worker leader expert critic officer
agent patient client""".split()
NAMES = """Alice Omar Priya Tom Greta Luis Hannah Kenji Sofia Peter Amara Ivan Laura Samuel Mei
David Nadia George Clara Hugo Ruth Felix Irene Victor""".split()
ADJECTIVES = """tall young tired cheerful nervous polite clever elderly quiet busy proud friendly
hungry famous careful local shy wealthy serious honest brave patient strict curious""".split()
# No verb here is symmetric (meet, marry, resemble), so exchanging its arguments changes the claim.
TRANSITIVE = """praise follow blame hire push warn chase greet visit rescue interview insult
photograph trust defend invite question punish criticize frighten annoy amuse impress protect
reward carry ignore interrupt accuse teach find catch choose forgive betray assist comfort tease
scold employ nominate describe approach trick surprise welcome escort consult bribe envy respect
notice attack pay train inspire guide tutor select arrest mock feed awaken overtake""".split()
INTRANSITIVE = """laugh sneeze smile faint cough yawn complain retire vanish stumble frown nod
apologize hesitate swim sing cry fall blush relax panic protest kneel whistle travel succeed
disappear pray shiver sigh""".split()
OPTIONAL_OBJECT = [
    ("cook", "stew"), ("drive", "truck"), ("sweep", "porch"), ("knit", "scarf"), ("drink", "cider"),
    ("bake", "loaf"), ("type", "memo"), ("hum", "tune"), ("sketch", "bridge"), ("iron", "shirt"),
    ("sew", "curtain"), ("rehearse", "speech"), ("clean", "oven"), ("pack", "suitcase"),
    ("steer", "boat"), ("dig", "trench"), ("dust", "shelf"), ("plow", "field"),
]  # fmt: skip
THING_EVENTS = _items("disappeared, was ruined, changed, was forgotten, was noticed, was praised")
PLACES = """kitchen garden station market harbor hallway garage park hotel village factory theater
courtyard warehouse cafe basement church stadium""".split()
PLACE_PREPOSITIONS = _items("in, at, near, outside, inside, behind")
PERSON_PREPOSITIONS = _items(
    "beside, near, behind, with, opposite, across from, next to, by, ahead of, in front of, "
    "alongside, close to"
)
MANNERS = """quickly quietly suddenly yesterday loudly calmly twice again eagerly briefly openly
gladly""".split()

# Operators, by whether they commit the speaker to the clause they embed (veridicality).
FACTIVE_VERBS = _items(
    "knew, realized, noticed, regretted, was aware, resented, discovered, recalled, found out, "
    "revealed, was glad, acknowledged, understood, proved, confirmed, remembered, was sorry, "
    "recognized"
)
NON_FACTIVE_VERBS = _items(
    "thought, claimed, suspected, hoped, alleged, fancied, doubted, imagined, believed, said, "
    "speculated, reckoned, feared, guessed, dreamed, supposed, presumed, pretended, denied, "
    "insisted, heard, expected, theorized, wished"
)
# Verbs whose clause, without "that", opens with a phrase that looks like their object.
OBJECT_OR_CLAUSE = frozenset(
    _items(
        "knew, noticed, discovered, recalled, understood, remembered, recognized, acknowledged, "
        "suspected, doubted, believed, feared, heard, expected, resented"
    )
)
VERIDICAL_ADVERBS = _items(
    "fortunately, clearly, sadly, indeed, evidently, regrettably, certainly, in fact, "
    "surprisingly, naturally, undeniably, luckily, undoubtedly, of course, as it happens, "
    "definitely, predictably, in truth"
)
HEDGES = _items(
    "perhaps, possibly, allegedly, maybe, conceivably, purportedly, probably, reportedly, "
    "hopefully, presumably, arguably, ostensibly, supposedly, it may be that, with luck, "
    "in theory, rumor has it that, it could be that"
)
VERIDICAL_LINKS = _items(
    "because, although, after, when, whereas, now that, while, since, before, once, "
    "even though, as soon as, though, as, just after, right when, given that, shortly after"
)
CONDITIONALS = _items(
    "if, unless, provided that, assuming that, on condition that, in the event that, only if, "
    "supposing, if, as long as, providing, presuming that"
)
# These leave their own clause open and still assert the main one.
UNCONDITIONALS = _items(
    "even if, whether or not, in case, regardless of whether, no matter whether, "
    "irrespective of whether"
)

TRUE_CLAUSES = _items(
    """a week has seven days, fish are not birds, two plus two is four, ice is not hot,
    a triangle has three sides, stones are not alive, the sun is a star, a circle has no corners,
    ten is more than five, night is not day, cows are not insects, an hour has sixty minutes,
    water is wet, one is never two, every square has four sides, nothing is taller than itself,
    no square is round, snow is cold, red is a color, left is not right, cats are animals,
    zero is not negative, three comes after two, the moon is not a planet, facts are facts,
    no number is the largest, up is the opposite of down, a dozen is twelve,
    winter is not summer, a minute is shorter than a day, wood is not a metal, six is even,
    what is done is done, a lie is not a fact, all roses are flowers, trees cannot talk,
    a mile is longer than an inch, seven is not even, a whole is more than its half,
    yes does not mean no, Monday comes before Tuesday, nobody is older than their mother,
    fire is hot, spoons aren't knives, a correct answer is correct, empty doesn't mean full,
    salt is not sugar, a year has twelve months"""
)
