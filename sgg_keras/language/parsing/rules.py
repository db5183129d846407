"""The forms of question. To add one, add a pattern to the table.

A pattern is a regular expression over the bare question. The first that matches, and whose slots can be read,
gives the question that heads its group. The slots fill that question in:

    {phrase}, {other}   a noun phrase
    {claim}             a noun phrase, and then what is said of it
    {modifiers}         what follows a noun
    {verb}              the same, beginning with a verb such as "holds"
    [[words]]           these words, unless they are one of the model's own labels or predicates
"""

from sgg_keras.language.parsing import words as w
from sgg_keras.language.program import Form, Phrase, Question

SHORTHAND = {
    "BE": "is|are|was|were",
    "DO": "do|does|did",
    "WHAT": "what|which",
    "THIS": "this|that|these|those|it",
    "THING": "(?:thing|object|item|product)s?",
    "PICTURE": "picture|photo|photograph|image|scene|canvas|view",
    "KIND": "(?:kind|type|sort)s? of",
    "SEE": "(?:is|are|was|were) there|(?:do|can|could|did) (?:you|i) (?:see|spot)|have you seen|do i have",
    "LEAVE": "leave|left|put|find|drop|keep|place|see|seen|saw|have|had",
    "WHEN": "when|(?:at )?what time|how long ago",
    "GONE": "(?:been |get )?(?:moved|taken|removed|put down|put there|left)(?: away)?|"
    "move|go|disappear|vanish|arrive|appear|leave|come(?: in)?",
    "EARLIER": "before(?: that| this| then| (?:it|they) (?:was |were |got )?moved)?|"
    "earlier|previously|originally",
    "LATELY": "(?: recently| lately| since .+| while .+)?",
    "SIDES": "(?:(?:on|to|at) )?(?:the |my )?(?:left|right)(?: side)? or (?:(?:on|to|at) )?(?:the |my )?"
    "(?:left|right)(?: hand)?(?: side)?",
    "COUNT": "how many(?: of)?|count(?: how many)?|(?:what is |what |count )?(?:the )?(?:total )?number of",
    "COLOUR": "|".join(sorted(w.COLOURS)),
    "ROOM": "|".join(sorted(w.ROOMS)),
    "NUMBER": "|".join([*sorted(w.NUMBERS), r"\d+"]),
    "STATE": "|".join([*sorted(w.STATES), "(?:(?:switched|turned) )?(?:on|off)"]),
}
_ANYTHING, _IT, _PERSON, _SEAT = Phrase(), Phrase(pointed=True), Phrase(("person",)), Phrase(w.SEATS)

RULES: tuple[tuple[Question, *tuple[str, ...]], ...] = (
    (
        Question(Form.OVERVIEW),
        "what(?: THING| all)? (?:(?:DO|can) (?:you|i) see|you (?:can )?see)",
        "what(?: BE)? (?:THIS|there|here|going on|happening|around me)(?: THING)?(?: BE)?(?: called)?",
        "what BE (?:THIS |the )?(?:a )?PICTURE(?: of| about)?|what DO (?:this|the) PICTURE show",
        "what (?:am i|i am) (?:looking|pointing) at|look around|describe|SEE (?:anything|something)",
        "(?:describe|identify|tell me about|list|name) (?:THIS|everything)|what can you tell me about THIS.*",
        "(?:describe|identify|tell me about|list|name) (?:all )?(?:the|THIS|my) "
        "(?:PICTURE|THING|room|surroundings)",
    ),
    (
        Question(Form.WHEN),
        "WHEN (?:did|have) (?:you|i|we) (?:last |first )?LEAVE {phrase}(?: last| down| for the last time)?",
        "WHEN BE the last time (?:that )?(?:you|i|we) (?:saw|had|have seen|used|spotted) {phrase}",
        "WHEN (?:BE|did|has) {phrase} (?:last (?:seen|there|in view|here)|seen last|GONE|last)",
        "(?:for )?(?:how long|since when) (?:has|have) {phrase} been(?: there| gone| missing| here)?",
        "(?:for )?(?:how long|since when) (?:has|have) {phrase} been {modifiers}",
    ),
    (
        Question(Form.BEFORE, _IT),
        "where (?:BE|has|have|had) {phrase} (?:been )?EARLIER",
        "(?:what about |where )?(?:before(?: that)?|earlier)",
        "where (?:did|had) (?:you|i|we) LEAVE {phrase} EARLIER",
        "where (?:did {phrase} (?:used? to be|come from)|BE {phrase} (?:moved|taken) from)",
        "what BE (?:its|their|the) (?:previous|earlier|former) (?:place|location|position|spot)"
        "(?: of {phrase})?",
    ),
    (
        Question(Form.MOVED, _ANYTHING),
        "(?:(?:what|WHAT THING)(?: has| have| BE| got)?|(?:has|did|BE) (?:anything|something))(?: been)? "
        "(?:moved?|changed?|different)(?: here)?LATELY",
        "what (?:has )?happened(?: here)?LATELY|what did (?:i|we|someone|somebody) move",
        "(?:has|did) (?:any|some)(?:one|body) (?:moved?|taken?|touch(?:ed)?) (?:anything|{phrase})",
        "(?:has|have|did|was|were) {phrase} (?:been |get )?(?:moved?|taken(?= away)|removed)(?: away)?LATELY",
    ),
    (
        Question(Form.WHERE),
        "(?:where|what) BE the last (?:place|spot) (?:that |where )?(?:you|i|we) LEAVE {phrase}",
        "what (?:has )?(?:happened to|became of) {phrase}|who (?:took|moved|has taken|has moved) {phrase}",
        "do you remember where (?:(?:i|we|you) (?:last )?(?:left|put|saw) {phrase}|{phrase} BE)",
        "where (?:you|i|we) last saw {phrase}|where BE {phrase} (?:seen )?last",
        "(?:BE|has) {phrase} (?:being|been) carried(?: away| off)?",
    ),
    (
        Question(Form.BEYOND, topic="text"),
        "(?:read|translate) .+",
        "what DO (?:THIS|(?:the|this) (?:sign|label|display|screen)) (?:read|show|mean)",
        "WHAT .*\\b[[says?]](?: (?:on|in|at) .+)?|WHAT .*\\b[[written|printed]] (?:on|in|here).*",
        "WHAT (?:BE )?(?:the |this )?(?:\\w+ )?[[text|words?|title|price|date|ingredients|instructions|"
        "directions|dosage|writing|numbers?(?! of)|letters]](?: (?:BE|on|of|in|for|DO|found) .+)?",
    ),
    (
        Question(Form.BEYOND, topic="distance"),
        "how (?:far|close|near|tall|high|wide|long|big|large|deep)\\b.*|what size .+",
        "what BE the (?:distance|height|width|length|size) (?:of|to|from|between) .+",
        "BE .+ (?:closer|nearer|farther|further) .*than .+",
        "how many (?:metres|meters|centimetres|feet|inches|steps) (?:away|to|from|is|until)\\b.*",
    ),
    (
        Question(Form.BEYOND, topic="identity"),
        "whose .+|who BE (?:THIS|he|she|they)|who (?:THIS|he|she) BE|who am i|BE THIS (?:mine|my \\w+)",
        "what BE (?:\\S+ ){1,2}name|what BE the name of \\w+ (?:person|man|woman|boy|girl|child)",
    ),
    (
        Question(Form.BEYOND, topic="other"),
        "(?:why|how (?!many)\\w+|should|will|would|can i(?! see)|am i|where am i|DO i (?!have|see)\\w+)\\b.*",
        "how many (?:different )?(?:colours|KIND) .+|.+ most (?:common|frequent) .+|.+ behind me",
        "where BE THIS (?:PICTURE )?taken|BE THIS (?:an?|the) [[ROOM]]",
        "what .+ [[made (?:up |out )?(?:of|from)|used for|look like]]|what BE (?:THIS|the \\w+) [[for]]",
        "BE it (?:\\w+ing|sunny|cloudy|day|night|daytime|dark|safe)(?: outside| out| or \\w+| to .+)?",
        "WHAT (?:BE )?(?:the )?(?:KIND )?[[time|day|year|season|weather|temperature|brand|make|model|"
        "flavou?r|breed|material|shape|pattern|room|place|city|country|sport|language|denomination|age|gender]]"
        "(?: (?:BE|of|on|DO|like|am|outside)\\b.*)?",
    ),
    (
        Question(Form.SIDE, _IT),
        "WHAT (?:side|way|direction)(?: of me| of the PICTURE)? (?:BE )?{phrase}(?: SIDES)?(?: on| in)?",
        "BE {phrase} SIDES(?: of me)?|SIDES",
        "where BE {phrase} (?:in relation to|relative to|compared to|from) me",
    ),
    (
        Question(Form.RELATION),
        "where (?:BE )?{phrase} (?:in relation|relative|compared|with respect) (?:to|with) {other}",
        "BE {phrase} (?:SIDES of|(?:above|over) or (?:below|under)|in front (?:of )?or behind) {other}",
        "WHAT side of {other} BE {phrase}(?: on)?",
    ),
    (
        Question(Form.EXISTS, _SEAT),
        "SEE(?: a| any)? (?:somewhere|anywhere|place|space|room) (?:to|(?:that |where )?i can) sit(?: down)?",
    ),
    (Question(Form.WHERE, _SEAT), "(?:where (?:can|could) i|(?:find|where BE) (?:somewhere|a place) to) sit"),
    (
        Question(Form.WHERE),
        "where (?:(?:DO|have|can|could|might) )?(?:i|we|you) (?:last )?LEAVE {phrase}(?: last)?",
        "where (?:DO|has|have|could|might) {phrase} (?:go|gone|got to|be)",
        "where (?:BE )?{phrase}(?: sitting| standing| lying| laying| sleeping| resting| hiding| parked)?"
        "(?: last seen| on| at)?",
        "(?:find|locate|show me|look for|search for|point to|describe|tell me about) {phrase}",
        "(?:what BE )?the (?:location|position) of {phrase}",
        "i (?:can not (?:find|see)|(?:have )?(?:lost|misplaced|dropped)|am (?:looking for|trying to find)) "
        "{phrase}",
        "BE {phrase} (?:on|in|under) (?:\\w+ ){1,3}or (?:on|in|under) .+",
    ),
    (Question(Form.BEYOND, topic="state"), "(?:COUNT|which) \\w+(?: \\w+){0,3} BE STATE"),
    (
        Question(Form.COUNT),
        "COUNT {phrase}(?: BE (?:the|left|remaining)| remain)?",
        "SEE (?:more than |at least )?NUMBER {phrase}",
    ),
    (
        Question(Form.COLOUR, _IT),
        "WHAT colours? DO {phrase} have",
        "(?:WHAT (?:BE )?)?(?:the )?(?:main |dominant |(?!COLOUR)\\w+ (?=colours? of))??colours?(?: BE)?"
        "(?: found| seen)?(?: of| on| in)? {phrase}(?: painted)?",
        "WHAT BE (?=the |my |this ){phrase}(?:'s)?(?<! in) colours?",
        "BE {phrase} COLOUR or COLOUR",
        "WHAT (?:BE )?(?:the )?(?:main |dominant )?colours?(?: BE)?(?: visible| do you see)?",
    ),
    (Question(Form.DOING), "what (?:BE )?{phrase} (?:doing|up to)"),
    (
        Question(Form.WHAT, Phrase(side="near")),
        "BE (?:the|my) (?:way|path) (?:ahead )?(?:clear|free|blocked)",
    ),
    (Question(Form.EMPTY, empty=True), "BE {phrase} (?:empty|free|vacant|unoccupied|clear|available)"),
    (Question(Form.EMPTY, empty=False), "BE {phrase} (?:taken|occupied|in use)"),
    (
        Question(Form.WHAT, _ANYTHING),
        "(?:(?:SEE|BE) )?(?:anything|something) {modifiers}",
        "(?!SEE)(?=(?:BE|DO) ){modifiers} (?:anything|something)",
    ),
    (
        Question(Form.EXISTS),
        "SEE {phrase}",
        "(?:(?:has|have) there (?:ever )?been|(?:have you ever seen|did you ever see)) {phrase}",
        "has (?=(?:any|some)(?:one|body) ){phrase} (?:been|come)(?: in| by)?",
        "(?=any(?:one|body)? ){phrase}",
        "BE (?=(?:any|some)(?:one|body)){phrase}(?: home)?",
        "BE THIS (?=an? ){phrase}",
        "DO (?:this|the) PICTURE (?:show|contain|have) {phrase}",
    ),
    (Question(Form.BEYOND, topic="state"), "BE (?:\\w+ ){1,4}(?:STATE(?: or \\w+)?|\\w+ing or \\w+ing)"),
    (Question(Form.CHECK), "BE {claim}", "(?=DO |the |my ){claim}"),
    (Question(Form.EXISTS), "BE {phrase} (?:here|there|present|visible|around|anywhere)"),
    (
        Question(Form.WHAT, _PERSON),
        "who (?:BE )?(?:here|there|around|present|with me|home|do you see|can you see)",
        "whom? {modifiers}",
        "who {verb}",
    ),
    (Question(Form.BEYOND, topic="identity"), "who BE {phrase}"),
    (
        Question(Form.WHAT, _ANYTHING),
        "WHAT (?:all )?{modifiers}",
        "WHAT (?:BE )?(?:the name of |(?:the )?KIND |of )?{phrase}(?: BE THIS| called)?",
        "(?:name|list|identify|which one BE) {phrase}",
        "WHAT {verb}",
    ),
    (
        Question(Form.BEYOND, topic="other"),
        "when .+|BE (?!.*\\bnot\\b)(?:(?:the|my|this) \\w+|THIS|he|she) (?!the$|a$)\\w+(?: or \\w+)?",
    ),
)
