"""Entailment pairs with near-total word overlap, from a small compositional grammar.

A premise is built together with the simple facts that it commits to. A hypothesis recombines the
premise's own words; it is entailed exactly when it is one of those facts. The label thus comes
from truth conditions, and word overlap says nothing about it.
"""

from dataclasses import dataclass, field
from functools import cache
from itertools import permutations
from typing import NamedTuple

from unshortcut.data.example import Example
from unshortcut.generators import lexicon
from unshortcut.generators.context import Context
from unshortcut.generators.words import capitalised


@cache
def inflect(lemma: str, tag: str) -> str:
    from lemminflect import getInflection

    return str(getInflection(lemma, tag)[0])


class Entity(NamedTuple):
    text: str
    plural: bool = False

    @property
    def was(self) -> str:
        return "were" if self.plural else "was"


class Fact(NamedTuple):
    agent: Entity
    verb: str
    patient: Entity | None = None

    def active(self) -> str:
        words = [self.agent.text, inflect(self.verb, "VBD"), self.patient and self.patient.text]
        return " ".join(filter(None, words))

    def passive(self) -> str:
        if self.patient is None:
            return self.active()
        return f"{self.patient.text} {self.patient.was} {inflect(self.verb, 'VBN')} by {self.agent.text}"


@dataclass
class Scene:
    """One premise under construction."""

    context: Context
    people: list[Entity] = field(default_factory=list)
    mentioned: list[Fact] = field(default_factory=list)
    """Every predication in the premise, asserted or not."""
    asserted: list[Fact] = field(default_factory=list)
    true: list[str] = field(default_factory=list)
    """Further entailed hypotheses."""
    lures: list[str] = field(default_factory=list)
    """Further hypotheses that the premise suggests and does not entail."""
    used: set[str] = field(default_factory=set)

    def fresh(self, words: list[str]) -> str:
        """A word that the premise does not have yet, where the list allows."""
        tries = (self.context.pick(words) for _ in range(50))
        word = next((word for word in tries if word not in self.used), self.context.pick(words))
        self.used.add(word)
        return word

    def person(self) -> Entity:
        if self.context.chance(0.1):
            person = Entity(self.fresh(lexicon.NAMES))
        else:
            plural = self.context.chance(0.4)
            noun = self.fresh(lexicon.PEOPLE)
            person = Entity(f"the {noun}s" if plural else f"the {noun}", plural)
        self.people.append(person)
        return person

    def state(self, fact: Fact, asserted: bool = True) -> Fact:
        self.mentioned.append(fact)
        if asserted:
            self.asserted.append(fact)
        return fact

    def place(self) -> str:
        return f"{self.context.pick(lexicon.PLACE_PREPOSITIONS)} the {self.fresh(lexicon.PLACES)}"

    def modified(self, head: Entity) -> str:
        """A definite description. Its modifier is presupposed, so it holds under any operator."""
        context = self.context
        if not head.text.startswith("the "):
            return head.text
        kind = context.random.choice(
            ["adjective", "beside", "beside", "place", "subject", "subject", "object", "object",
             "passive", "participle"]
        )  # fmt: skip
        pronoun = context.random.choice(["who", "that"])
        if kind == "adjective":
            return f"the {self.fresh(lexicon.ADJECTIVES)} {head.text[4:]}"
        if kind == "place":
            return f"{head.text} {self.place()}"
        if kind == "beside":
            return f"{head.text} {context.pick(lexicon.PERSON_PREPOSITIONS)} {self.person().text}"
        if kind == "subject" and context.chance(0.3):
            fact = self.state(Fact(head, self.fresh(lexicon.INTRANSITIVE)))
            return f"{head.text} {pronoun} {inflect(fact.verb, 'VBD')}"
        verb, other = self.fresh(lexicon.TRANSITIVE), self.person()
        self.state(Fact(head, verb, other) if kind == "subject" else Fact(other, verb, head))
        if kind == "subject":
            return f"{head.text} {pronoun} {inflect(verb, 'VBD')} {other.text}"
        if kind == "object":
            return f"{head.text} {pronoun} {other.text} {inflect(verb, 'VBD')}"
        link = f"{pronoun} {head.was} " if kind == "passive" else ""
        return f"{head.text} {link}{inflect(verb, 'VBN')} by {other.text}"

    def phrase(self, complexity: float) -> tuple[str, list[Entity]]:
        """A noun phrase, and those of whom its predicate is said."""
        head = self.person()
        if not self.context.chance(complexity):
            return head.text, [head]
        if self.context.chance(0.2):
            other = self.person()
            return f"{head.text} and {other.text}", [head, other]
        return self.modified(head), [head]

    def clause(self, asserted: bool = True, complexity: float = 0.1) -> str:
        context = self.context
        subject, heads = self.phrase(complexity)
        if context.chance(0.35):
            verb = self.fresh(lexicon.INTRANSITIVE)
            facts, text = [Fact(head, verb) for head in heads], f"{subject} {inflect(verb, 'VBD')}"
        else:
            verb = self.fresh(lexicon.TRANSITIVE)
            other, others = self.phrase(complexity / 2 if len(self.people) < 3 else 0)
            if context.chance(0.25):
                was = "were" if len(heads) > 1 else heads[0].was
                facts = [Fact(agent, verb, head) for head in heads for agent in others]
                text = f"{subject} {was} {inflect(verb, 'VBN')} by {other}"
            else:
                facts = [Fact(head, verb, patient) for head in heads for patient in others]
                text = f"{subject} {inflect(verb, 'VBD')} {other}"
        for fact in facts:
            self.state(fact, asserted)
        if context.chance(0.1):
            text += (
                f" {context.pick(lexicon.MANNERS)}" if context.chance(0.5) else f" {self.place()}"
            )
        return text

    def hypotheses(self, premise: str) -> list[tuple[str, bool]]:
        """One entailed and one unsupported hypothesis, where the premise allows each."""
        random = self.context.random
        possible = [
            Fact(agent, fact.verb, patient if fact.patient else None)
            for fact in self.mentioned
            for agent, patient in permutations(self.people, 2)
        ]
        unsupported = [
            fact for fact in dict.fromkeys(self.mentioned + possible) if fact not in self.asserted
        ]
        # The most tempting: a stretch of the premise, or an asserted fact with its roles exchanged.
        tempting = [
            fact
            for fact in unsupported
            if fact in self.mentioned
            or f"{fact.active()} " in f"{premise.replace(',', ' ,')} "
            or (fact.patient and Fact(fact.patient, fact.verb, fact.agent) in self.asserted)
        ]
        open_facts = [fact for fact in unsupported if fact in self.mentioned]
        if open_facts and random.random() < 0.85:
            unsupported = open_facts
        elif tempting and random.random() < 0.7:
            unsupported = tempting
        found = []
        for facts, extra, holds in (
            (self.asserted, self.true, True),
            (unsupported, self.lures, False),
        ):
            if extra and (not facts or random.random() < 0.7):
                found.append((random.choice(extra), holds))
            elif facts:
                fact = random.choice(facts)
                found.append((fact.passive() if random.random() < 0.1 else fact.active(), holds))
        return found


def _simple(scene: Scene) -> str:
    return scene.clause(complexity=0.7)


def _subordinate(scene: Scene) -> str:
    context = scene.context
    links, own, main = context.random.choices(
        [
            (lexicon.VERIDICAL_LINKS, True, True),
            (lexicon.CONDITIONALS, False, False),
            (lexicon.UNCONDITIONALS, False, True),
        ],
        [4, 4, 1.5],
    )[0]
    link = context.pick(links)
    # "Before" leaves its own clause open as often as not, so that clause is never asked about.
    dependent = Scene(context, used=scene.used).clause() if link == "before" else scene.clause(own)
    matrix = scene.clause(main)
    return (
        f"{link} {dependent}, {matrix}" if context.chance(0.75) else f"{matrix} {link} {dependent}"
    )


def _attitude(scene: Scene) -> str:
    factive = scene.context.chance(0.5)
    verb = scene.context.pick(lexicon.FACTIVE_VERBS if factive else lexicon.NON_FACTIVE_VERBS)
    holder = scene.person()
    opening = f"{holder.text} {verb.replace('was', holder.was)}"
    inner = scene.clause(factive)
    if verb in lexicon.OBJECT_OR_CLAUSE and scene.context.chance(0.6):
        scene.lures.append(f"{opening} {scene.people[1].text}")
        if not factive:
            scene.true.append(f"{opening} that {inner}")
        return f"{opening} {inner}"
    return f"{opening} that {inner}"


def _adverb(scene: Scene) -> str:
    veridical = scene.context.chance(0.5)
    adverb = scene.context.pick(lexicon.VERIDICAL_ADVERBS if veridical else lexicon.HEDGES)
    comma = "," if scene.context.chance(0.4) and not adverb.endswith("that") else ""
    return f"{adverb}{comma} {scene.clause(veridical)}"


def _coordinated(scene: Scene) -> str:
    link = scene.context.random.choice(["and", "but", "or", "or"])
    opening = "either " if link == "or" and scene.context.chance(0.3) else ""
    return f"{opening}{scene.clause(link != 'or')}, {link} {scene.clause(link != 'or')}"


def _optional_object(scene: Scene) -> str:
    """An object that may be dropped; or a subject that only looks like one, after such a verb."""
    verb, thing = scene.context.pick(lexicon.OPTIONAL_OBJECT)
    person = scene.person()
    bare = f"{person.text} {inflect(verb, 'VBD')}"
    scene.true.append(bare)
    if scene.context.chance(0.4):
        scene.lures.append(f"the {thing} {inflect(verb, 'VBD')} {person.text}")
        return f"{bare} the {thing}"
    event = f"the {thing} {scene.context.pick(lexicon.THING_EVENTS)}"
    scene.true.append(event)
    scene.lures.append(f"{bare} the {thing}")
    link = scene.context.random.choice(["while", "as", "when", "after", "although"])
    return f"{link} {bare}{',' if scene.context.chance(0.4) else ''} {event}"


def _reduced_relative(scene: Scene) -> str:
    """A passive participle that reads, at first, as the main verb."""
    verb = scene.fresh([v for v in lexicon.TRANSITIVE if inflect(v, "VBD") == inflect(v, "VBN")])
    person = scene.person()
    modifier = f"{inflect(verb, 'VBN')} {scene.place()}"
    main = scene.state(Fact(person, scene.fresh(lexicon.INTRANSITIVE)))
    scene.true += [f"{person.text} {person.was} {modifier}", main.active()]
    scene.lures.append(f"{person.text} {modifier}")
    return f"{person.text} {modifier} {inflect(main.verb, 'VBD')}"


def _unseen(scene: Scene) -> str:
    """Constructions that are kept out of training, to probe whether a gain carries over."""
    first, second, third = scene.person(), scene.person(), scene.person()
    fact = scene.state(Fact(first, scene.fresh(lexicon.TRANSITIVE), second))
    a, b, c, verb = first.text, second.text, third.text, inflect(fact.verb, "VBD")
    dev = [
        f"it was {b} whom {a} {verb}, not {c}",
        f"{a}, a relative of {c}, {verb} {b}",
        f"to the dismay of {c}, {a} {verb} {b}",
    ]
    test = [
        f"it was {a} who {verb} {b}, not {c}",
        f"{a}, unlike {c}, {verb} {b}",
        f"{a}, acting for {c}, {verb} {b}",
        f"having left {c}, {a} {verb} {b}",
    ]
    return scene.context.random.choice(dev if scene.context.side == "dev" else test)


_CONSTRUCTIONS = {
    _simple: 44, _subordinate: 17, _attitude: 15, _adverb: 7, _coordinated: 7,
    _optional_object: 6, _reduced_relative: 4,
}  # fmt: skip


def _pairs(context: Context, name: str, unseen: bool) -> list[Example]:
    scene = Scene(context)
    build = context.random.choices(list(_CONSTRUCTIONS), list(_CONSTRUCTIONS.values()))[0]
    premise = (_unseen if unseen else build)(scene)
    number = context.random.getrandbits(40)
    return [
        Example(
            f"{name}:{number:x}:{index}",
            capitalised(premise) + ".",
            capitalised(hypothesis) + ".",
            context.verdict(holds),
            meta={"source_id": None, "generator": name},
        )
        for index, (hypothesis, holds) in enumerate(scene.hypotheses(premise))
        if hypothesis != premise
    ]


def grammar_pairs(_: Example, context: Context) -> list[Example]:
    return _pairs(context, "grammar", unseen=False)


def unseen_grammar_pairs(_: Example, context: Context) -> list[Example]:
    return _pairs(context, "unseen-grammar", unseen=True)
