# How the names of other datasets become those of `photos`. The table is model-written.

# Besides the other names of `language/things.yaml`. Any other label stays as it is, and counts by its word.
labels: {coat: clothes, dining table: table, jeans: trousers, luggage: suitcase, phone: cell phone, post: pole,
  shoes: shoe, sports ball: ball, trees: tree}

# Parts, which relate to things as no everyday thing does.
left_out: [engine, face, hand, roof, wheel]

# Each predicate of the model, and the others that become it. The loss ignores any that is not listed.
# Only a person acts.
actions:
  carry: [pull]
  catch: []
  cut: []
  drink from: []
  eat: []
  fly: []
  hit: []
  hold: [cut with, eat with, hit with]
  kick: []
  lie on: [lying on, sleep on]
  look at: [look, watch]
  read: []
  ride: [drive, jump with, skate on, skateboard on, ski on, snowboard on, surf on]
  sit on: []
  talk on: []
  throw: []
  wear: []
  work on: []
places:
  above: [over, cover]
  behind: [park behind, sit behind, stand behind]
  in: [inside]
  in front of: [in the front of]
  left of: [on the left of, to the left of]
  next to: [adjacent to, at, beside, by, near, park next, sit next to, sleep next to, stand next to, walk beside,
    walk next to]
  "on": [attach to, drive on, on the top of, park on, rest on, stand on]
  right of: [on the right of, to the right of]
  under: [below, beneath, sit under, stand under]

# These are turned so that the smaller thing is the subject, and a pair is not told twice.
inverses: {above: under, behind: in front of, left of: right of, next to: next to}

# These are left out where the two things have another relation.
vague: [above, behind, in front of, left of, look at, next to, right of, under]

# How often labellers name a relation that holds, by what their dataset tells of. Training allows for it.
mentioned:
  places: {actions: 0.7, places: 0.4, "on": 0.8, in: 0.8, wear: 1, left of: 0.05, right of: 0.05}
  actions: {actions: 1, places: 0.03, wear: 0.03}

# A dataset of places names only some of the things that lie on these, so its silence on others is no evidence.
supports: [bed, bench, bowl, cabinet, counter, desk, plate, shelf, sofa, table]

# Where the object decides the word. The first rule that fits wins; an action again needs a person.
rules:
  - {predicates: ["on", above, sit on, has, use], becomes: ride,
     objects: [bicycle, elephant, horse, motorcycle, skateboard, skis, snowboard, surfboard]}
  - {predicates: [wear], objects: [skis, snowboard], becomes: ride}
  - {predicates: ["on", in], objects: [bench, chair, sofa], becomes: sit on}
  - {predicates: [has, with, in], becomes: wear,
     objects: [clothes, glasses, hat, helmet, jacket, shirt, shoe, shorts, sunglasses, tie, trousers, watch]}
  - {predicates: [has, with, wear, hold], objects: [backpack, bag, handbag, suitcase], becomes: carry}
  - {predicates: [has, with, use, under, carry], objects: [umbrella], becomes: hold}
  - {predicates: [has, with, use, carry], objects: [bottle, camera, cell phone, cup], becomes: hold}
  - {predicates: [talk], objects: [cell phone], becomes: talk on}
  - {predicates: [use], objects: [laptop], becomes: work on}
  - {predicates: ["on", ride, sit on], objects: [airplane, boat, bus, car, train, truck], subjects: [person], becomes: in}
  - {predicates: ["on"], objects: [bowl, cup, sink, vase], becomes: in}
  - {predicates: [above], objects: [bed, bench, counter, desk, sofa, table], becomes: null}
  - {predicates: ["on", in], objects: [person], becomes: null}
  # Training sees these from V-COCO where they hold and never where they do not, so it would learn them of everybody.
  - {predicates: [carry, cut, hold, lie on, look at, sit on], objects: [table, person, tie], becomes: null}
