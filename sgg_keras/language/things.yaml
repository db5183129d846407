# Everyday things by kind, which `photos` looks for unasked. The list is model-written. A slash joins names for one thing,
# of which the first is its label. After a change, run `python scripts/embed_things.py`.

person: [person]
animal: [dog, cat, bird, horse, cow, sheep, goat, pig, chicken, duck, rabbit, fish, elephant, bear, zebra, giraffe, deer,
  squirrel, monkey]
vehicle: [car, van, truck / lorry, bus, train, tram, bicycle / bike, motorcycle / motorbike, scooter,
  airplane / aeroplane / plane, boat, tractor, stroller / pram / pushchair, wheelchair, trolley / cart]

surface: [floor, wall, ceiling, road / street, sidewalk / pavement, grass / lawn, sand, snow, water, sky]
building: [door, doorway, window, stairs / staircase / steps, railing / handrail, pillar / column, fireplace,
  counter / countertop / worktop, room divider, tower, bridge, fence, gate]
part: [door knob / door handle, handle / drawer handle / drawer knob / knob, drawer]
fitting: [light switch / switch, socket / power outlet, light / ceiling light, chandelier, air vent, smoke alarm / fire alarm, radiator,
  sink / basin / wash basin, faucet / tap, toilet, bathtub / bath, shower, towel rail / towel rod, hook, pipe, mirror,
  whiteboard, blackboard, notice board / bulletin board, projector screen, fire extinguisher]
street: [traffic light, stop sign, sign, street light / lamp post, pole, fire hydrant / hydrant, parking meter, traffic cone,
  mailbox / letterbox, flag, tent, statue, tree, bush, rock, mountain]

furniture: [table, desk, night stand / nightstand / bedside table, chair,
  stool, bench, sofa / couch / settee, ottoman / footstool, bed, crib / cot,
  cabinet / cupboard, wardrobe / closet, dresser / chest of drawers, shelf / shelves,
  bookshelf / bookcase, rack / storage rack, tv stand, coat rack, piano]
furnishing: [pillow / cushion, blanket, comforter / duvet, bed sheet, curtain, blinds / window blind,
  rug / carpet, floor mat / mat, tablecloth, towel, lamp, candle, candlestick / candle holder, vase, plant / potted plant / houseplant,
  flower pot / plant pot, flowers, picture / photo / picture frame / painting, poster, framed certificate / certificate, map, calendar,
  wall decoration, decorative item / ornament / decoration item / figurine, clock, globe, trophy, aquarium / fish tank]
appliance: [refrigerator / fridge, oven, stove / cooker / hob, microwave, dishwasher, washing machine, toaster, kettle,
  coffee machine / coffee maker, blender, range hood, fan, heater, air conditioner, water heater, vacuum cleaner, iron,
  hair dryer / hair drier, sewing machine, scale]
device: [tv / television / telly, monitor, computer, laptop, tablet, keyboard, mouse, printer, telephone,
  cell phone / mobile phone / smartphone, remote control / remote, radio, speaker / loudspeaker, headphones, camera, microphone,
  projector, dvd player, router / modem, game controller, calculator, charger, cable / wire, battery, flashlight / torch]

tableware: [cup / mug, glass / drinking glass, wine glass, plate, bowl, tray, jug / pitcher, teapot, napkin, salt shaker]
utensil: [fork, knife, spoon, chopsticks, spatula, utensil holder, knife rack / knife block, cutting board / chopping board,
  pot / saucepan, pan / frying pan, dish rack, sponge]
container: [bottle, jar, can / tin can / tin, box, carton / cardboard box, container, basket, bucket,
  bin / trash can / garbage bin / wastebasket, tube]
fruit: [apple, banana, orange, lemon, pear, grapes, strawberry, watermelon, pineapple]
vegetable: [tomato, carrot, broccoli, potato, onion, cucumber, pumpkin]
food: [bread, sandwich, hamburger / burger, hot dog, pizza, cake, donut / doughnut, cookie / biscuit, egg, cheese, salad,
  french fries, ice cream]

toiletry: [toothbrush, toothpaste, soap, soap dispenser / hand wash, shampoo, lotion, perfume, hairbrush, comb, razor,
  toilet paper / toilet roll, tissue roll / paper towel / kitchen roll, tissue box / tissues, pill bottle, pills]
stationery: [book, notebook, magazine, newspaper, paper, envelope, folder / binder, pen, pencil, pen holder / pen cup / pen stand,
  scissors, stapler, tape dispenser, ruler, sticky note, paper tray]
# By themselves, "keys" are also those of a keyboard.
belonging: [keys / key / house keys / car keys / bunch of keys, wallet, glasses / eyeglasses / spectacles, sunglasses,
  watch / wristwatch, necklace, credit card, coin, lighter, umbrella, walking stick / cane, crutch, face mask]
luggage: [bag, backpack / rucksack, handbag / purse, suitcase, briefcase]
clothing: [clothes, shirt, jacket / coat, sweater / jumper / pullover, dress, trousers / pants, shorts, tie, scarf, hat, helmet, glove,
  sock, shoe, boot, slipper]
tool: [hammer, screwdriver, drill, wrench / spanner, shovel, broom, mop, ladder, ironing board, hanger / coat hanger, watering can]
toy: [toy, teddy bear / teddy / soft toy, doll, building block, balloon, kite, frisbee, chessboard]
sport: [ball, tennis racket / racket, baseball bat, baseball glove, skateboard, surfboard, skis, snowboard, dumbbell, treadmill,
  exercise machine, yoga mat]
instrument: [guitar, violin, drum]
