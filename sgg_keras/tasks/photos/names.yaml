# How the names of VRD and V-COCO become those of the `photos` model. Its labels are COCO's 80.

# A label that is not COCO's and is not listed stays in the scene as an unknown one.
labels:
  bag: handbag
  ball: sports ball
  bike: bicycle
  desk: dining table
  hydrant: fire hydrant
  luggage: suitcase
  monitor: tv
  phone: cell phone
  plane: airplane
  plant: potted plant
  sofa: couch
  stove: oven
  table: dining table
  van: car

# Clothes, parts and backdrops, which relate to things as no detected thing does.
left_out: [coat, engine, face, glasses, hand, hat, helmet, jacket, jeans, mountain, pants, roof, shirt, shoe, shoes,
  shorts, sky, sunglasses, trees, watch, wheel]

# VRD lacks half of COCO's labels. In some copies of a scene, one of these takes the place of a like thing.
stand_ins:
  basket: [bowl]
  bag: [backpack]
  bottle: [vase, toothbrush, hair drier, wine glass]
  box: [microwave, toaster, book, cake]
  camera: [scissors, remote, fork, spoon]
  can: [apple, orange, donut]
  cat: [dog, teddy bear, bird]
  counter: [dining table]
  cup: [wine glass, apple, orange, donut]
  dog: [cat, sheep]
  horse: [cow, zebra, sheep]
  hydrant: [parking meter]
  mouse: [spoon, fork, knife]
  paper: [book, knife, fork]
  phone: [remote, spoon, knife, banana]
  pillow: [teddy bear, cat, dog]
  pizza: [cake, sandwich, hot dog, donut, broccoli, carrot, banana, apple, orange]
  plate: [bowl]
  pot: [bowl, vase]
  traffic light: [stop sign]
  trash can: [toilet]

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
  at: []
  behind: [park behind, sit behind, stand behind]
  in: [inside]
  in front of: [in the front of]
  next to: [adjacent to, beside, by, near, on the left of, on the right of, park next, sit next to, sleep next to,
    stand next to, walk beside, walk next to]
  "on": [attach to, drive on, on the top of, park on, rest on, stand on]
  under: [below, beneath, sit under, stand under]

# These are turned so that the smaller thing is the subject, and a pair is not told twice.
inverses: {above: under, behind: in front of, next to: next to}

# These are left out where the two things have another relation.
vague: [above, behind, in front of, look at, next to, under]

# VRD names only some of the things that lie on these, so its silence about the others is no evidence.
supports: [bed, bench, bowl, couch, dining table]

# Where the object decides the word. The first rule that fits wins; an action again needs a person.
rules:
  - {predicates: ["on", above, sit on, has, use], becomes: ride,
     objects: [bicycle, elephant, horse, motorcycle, skateboard, skis, snowboard, surfboard]}
  - {predicates: [wear], objects: [skis, snowboard], becomes: ride}
  - {predicates: ["on", in], objects: [bench, chair, couch], becomes: sit on}
  - {predicates: [has, with], objects: [tie], becomes: wear}
  - {predicates: [has, with, wear, hold], objects: [backpack, handbag, suitcase], becomes: carry}
  - {predicates: [has, with, use, under, carry], objects: [umbrella], becomes: hold}
  - {predicates: [has, with, use, carry], objects: [bottle, cell phone, cup], becomes: hold}
  - {predicates: [talk], objects: [cell phone], becomes: talk on}
  - {predicates: [use], objects: [laptop], becomes: work on}
  - {predicates: [next to, behind], objects: [dining table], subjects: [chair, person], becomes: at}
  - {predicates: ["on", ride, sit on], objects: [airplane, boat, bus, car, train, truck], subjects: [person], becomes: in}
  - {predicates: ["on"], objects: [bowl, cup, refrigerator, sink, vase], becomes: in}
  - {predicates: [above], objects: [bed, bench, couch, dining table], becomes: null}
  - {predicates: ["on", in], objects: [person], becomes: null}
  # Training sees these from V-COCO where they hold and never where they do not, so it would learn them of everybody.
  - {predicates: [carry, cut, hold, lie on, look at, sit on], objects: [dining table, person, tie], becomes: null}
