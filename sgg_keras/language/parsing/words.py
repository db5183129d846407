"""The grammar's word lists. Nouns are open, so only those that behave unusually are here."""


def _set(text: str) -> frozenset[str]:
    """Words, where an underscore stands for a space."""
    return frozenset(word.replace("_", " ") for word in text.split())


def _meanings(**groups: str) -> dict[str, str]:
    return {word: name.replace("_", " ") for name, group in groups.items() for word in _set(group)}


DETERMINERS = _set(
    "a an the my your our his her their its this that these those any some every each all both either"
)
NUMBERS = _set("two three four five six seven eight nine ten")
COLOURS = _meanings(
    black="black",
    white="white cream ivory off_white",
    gray="gray grey silver charcoal",
    brown="brown beige tan khaki bronze",
    red="red maroon crimson scarlet burgundy",
    orange="orange saffron amber",
    yellow="yellow gold golden blond blonde",
    green="green",
    blue="blue navy cobalt turquoise teal cyan navy_blue sky_blue",
    purple="purple violet mauve lilac indigo",
    pink="pink magenta",
)
SHADES = _set("light dark bright pale deep")
# For each field of a phrase, the adjectives that set it.
ADJECTIVES = {
    "colour": COLOURS,
    "size": _meanings(large="large big huge giant", small="small little tiny"),
    "side": _meanings(
        left="left left_side left_hand left_hand_side",
        right="right right_side right_hand right_hand_side",
        middle="middle centre central",
        top="top upper",
        bottom="bottom lower",
        near="front nearby",
        far="far distant back rear",
    ),
    "extreme": _meanings(
        largest="largest biggest larger bigger",
        smallest="smallest smaller tiniest",
        leftmost="leftmost far_left",
        rightmost="rightmost far_right",
        highest="highest topmost uppermost",
        lowest="lowest bottommost",
        nearest="nearest closest closer nearer",
        farthest="farthest furthest farther further",
    ),
}
STATES = _set(
    "open opened closed shut locked unlocked lit clean dirty wet dry broken full empty ripe fresh cooked hot "
    "cold asleep awake happy sad angry tidy messy expired plugged_in unplugged upside_down free vacant"
)
UNCHECKED = STATES | _set(
    "wooden metal metallic steel plastic leather ceramic woollen round circular square rectangular rectangle "
    "oval striped spotted colourful dark bright shiny tall taller tallest short shorter shortest long longer "
    "longest high low wide narrow thin thick flat old new young elderly favourite favorite spare usual main "
    "first second third fourth fifth last other another same different edible electric electrical electronic "
    "decorative ornamental inner outer single"
)
# Adjectives, and other small words, that can name a thing too.
ALSO_NOUNS = _set("orange cream top can square plastic gold silver steel back")
# Names that the grammar would otherwise take apart.
COMPOUNDS = _set(
    "orange_juice orange_peel red_wine white_wine green_tea green_bean black_pepper white_board black_board "
    "ice_cream hand_cream face_cream sun_cream shaving_cream cream_cheese hot_dog hot_sauce hot_tub "
    "high_chair high_heel front_door back_door back_pack tank_top top_hat lap_top tv_stand television_stand "
    "night_stand first_aid wall_hanging can_opener remote_control salt_and_pepper chest_of_drawer pull_down "
    "take_away hearing_aid walking_stick rolling_pin parking_meter sleeping_bag watering_can make_up plug_in "
    "walk_in pop_up pick_up see_through down_jacket golden_retriever "
    "entertainment_center entertainment_centre rear_view crop_top wet_suit"
)
BLANKS = _set("thing object item one anything something everything stuff")
SOMEBODY = _set(
    "who anyone anybody someone somebody everyone everybody person people persons he she they him"
)
PEOPLE = SOMEBODY | _set("man men woman women boy girl child children kid lady guy baby player chef worker")
POINTERS = _set("it this that these those them")
ASKER = _set("me us i we you myself")
IRREGULAR_PLURALS = _set("people men women children mice feet teeth they these those them")
# Asking which of these something is makes sense without a further description.
KINDS = _set(
    "person animal pet fruit vegetable food furniture vehicle appliance device machine equipment utensil "
    "clothing"
)
SEATS = ("chair", "sofa", "armchair", "bench", "stool")
# What follows one of these describes the thing asked about: "on the floor in front of the bed".
BACKDROPS = _set("floor wall ceiling ground roof shirt hat jacket coat dress suit hand")
PARTS = _set(
    "shelf shelve rack row tier level arm armrest rest leg seat back base top bottom side corner edge end "
    "surface border part portion section centre middle front lid cover handle knob door drawer frame screen "
    "cushion reflection"
)
AMOUNTS = _set(
    "pair piece pile stack bunch set group couple lot kind type sort variety one any some all each"
)
ROOMS = _set(
    "kitchen bathroom bedroom living_room dining_room office hall hallway corridor classroom garage garden"
)

PREPOSITIONS = _meanings(
    on="on upon onto atop on_to",
    under="under below beneath underneath down",
    above="above over",
    next_to="next_to next beside besides near near_to nearby near_by by close_to close adjacent_to alongside "
    "at against along",
    in_front_of="in_front before ahead_of",
    behind="behind beyond",
    around="around surrounding",
    between="between in_between amidst amid among amongst",
    closest_to="closest_to nearest_to nearest closer_to nearer_to",
    farthest_from="farthest_from furthest_from farthest_away_from furthest_away_from farther_from "
    "further_from far_from away_from far_away_from",
    opposite="opposite opposite_to across_from",
    **{"in": "in inside within into"},
)
# These have no canonical name, and stand for themselves.
PARTICLES = _set("with to from for of off out out_of outside outside_of up through across towards past than")
PLACES = _meanings(
    left="left leftmost",
    right="right rightmost",
    top="top upper above topmost",
    bottom="bottom lower below bottommost",
    middle="middle centre",
    near="front foreground",
    far="back rear background distance",
)
# Verbs that say no more than the preposition after them.
PLACED = _set(
    "found seen visible present available located situated kept placed put positioned displayed shown "
    "pictured stored stuck hang hangs hung hanged hanging mounted fitted fixed attached pinned glued "
    "suspended stacked piled spread plugged rested filled arranged installed connected"
)
POSTURES = _set("sit stand lie sleep rest park walk lean")
ONLY_VERBS = _set("have hold use wear carry eat sit sleep lie contain follow surround overlap")
VERBS = {*POSTURES, *ONLY_VERBS} | _set(
    "ride drink look watch read play touch face cover pull push throw catch kick hit cut drive fly feed talk "
    "support block write open close"
)
IRREGULAR_VERBS = _meanings(
    have="has had",
    lie="lying laying lies lay",
    hold="held",
    sit="sat seated",
    stand="stood",
    wear="worn wore",
    ride="ridden",
    eat="eaten",
    tie="tying",
    take="taken",
    use="used",
)
# These look like verbs, but are nouns or parts of nouns unless a person does them.
NOT_VERBS = _set(
    "painting drawing dining washing cutting chopping ironing filing reading charging frying baking cooking "
    "shopping folding rocking sewing drying changing dressing serving measuring cleaning drinking writing "
    "wrapping sliding swimming living parking vending weighing building"
)
NEVER_VERBS = _set(
    "ceiling clothing bedding railing casing lighting flooring earring keyring stocking pudding icing "
    "frosting topping seasoning awning dumpling morning evening siding shelving packaging moulding molding "
    "legging something anything everything nothing bunkbed sofabed flatbed seaweed"
)
SMALL_WORDS = (
    DETERMINERS
    | POINTERS
    | ASKER
    | PLACED
    | {word for words in (*PREPOSITIONS, *PARTICLES) for word in words.split()}
    | _set(
        "is are was were am be been being do does did doing has have had can could will would should and or "
        "but not no never without except if whether what which where when why how whose whom there here many "
        "much more most very so too also just only as like about apart see made colour colours coloured "
        "because still again called anywhere somewhere together mine yours"
    )
)

SPELLINGS = _meanings(
    colour="color colr clor solor",
    colours="colors",
    coloured="colored",
    colourful="colorful",
    centre="center",
    the="th da",
    what="wat wht whta whut",
    where="wher whre whereabouts",
    are="sre r",
    front="frnt fron",
    next="nect nxt",
    right="righ rigt",
    left="lef lft",
    above="abov abve",
    below="belw",
    many="mny",
    large="larg",
    gray="gery",
    white="whit",
    please="pls plz",
    you="u",
    how="hwo",
    in_front="infront",
    in_between="inbetween inbetweeng",
    on_top="ontop",
    next_to="nextto",
    what_is="whats what's",
    where_is="wheres where's",
    who_is="whos who's",
    there_is="theres there's",
    that_is="thats that's",
    it_is="it's",
    he_is="he's",
    she_is="she's",
    i_am="im i'm",
    can_not="cant can't cannot",
    do_not="dont don't",
)
# Two swapped letters in one of these, or any one slip in a long one, never make a noun.
SHORT_TARGETS = _set("the this what where which many front left right above below under next near side found")
LONG_TARGETS = _set(
    "behind between beneath underneath colour opposite visible largest smallest biggest object"
)
