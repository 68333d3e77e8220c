schema_version: routing-harness-measure.v1
api: openai-chat
arms:
  free:
    url: http://127.0.0.1:18211
    model: agent
    proposals: [small, large]
    start: ['{python}', -m, harness, proxy, free.proxy.yaml]
  protected:
    url: http://127.0.0.1:18212
    model: agent
    proposals: [small, large]
    start: ['{python}', -m, harness, proxy, protected.proxy.yaml]
  never-switching:
    url: http://127.0.0.1:18213
    model: agent
    proposals: [small, large]
    start: ['{python}', -m, harness, proxy, never-switching.proxy.yaml]
    proposes_once: true
prices:
  small: {prompt: 0.135, cached_input: 0.0135, output: 0.675}
  large: {prompt: 0.36, cached_input: 0.036, output: 1.8}
accept: {quality_loss: 0.1, cost_ratio: 1.05}
body: {temperature: 0, max_tokens: 48}
max_rounds: 3
system: Use the tool, then answer.
tools:
- name: stock
  description: Counts an item.
  parameters:
    properties:
      item: {type: string}
    required: [item]
examples:
- says: How many brass nails are in stock?
  results:
  - tool: stock
    arguments: {item: brass nails}
    result: '52'
  reply: We have 52.
- says: Check the stock of wool hats.
  results:
  - tool: stock
    arguments: {item: wool hats}
    result: '17'
  reply: We have 17.
sessions:
- id: stock-1
  turns:
  - says: Check the stock of white pens.
    results:
    - tool: stock
      arguments: {item: white pens}
      result: '623'
    answer: {number: 623, calls: stock}
  - says: Check the stock of wooden keys.
    results:
    - tool: stock
      arguments: {item: wooden keys}
      result: '902'
    answer: {number: 902, calls: stock}
  - says: How many glass bolts do we have?
    results:
    - tool: stock
      arguments: {item: glass bolts}
      result: '466'
    answer: {number: 466, calls: stock}
- id: stock-2
  turns:
  - says: How many white chairs are in stock?
    results:
    - tool: stock
      arguments: {item: white chairs}
      result: '243'
    answer: {number: 243, calls: stock}
  - says: Check the stock of silver bells.
    results:
    - tool: stock
      arguments: {item: silver bells}
      result: '918'
    answer: {number: 918, calls: stock}
  - says: How many paper lamps do we have?
    results:
    - tool: stock
      arguments: {item: paper lamps}
      result: '822'
    answer: {number: 822, calls: stock}
- id: stock-3
  turns:
  - says: How many blue lamps do we have?
    results:
    - tool: stock
      arguments: {item: blue lamps}
      result: '970'
    answer: {number: 970, calls: stock}
  - says: How many steel boxes do we have?
    results:
    - tool: stock
      arguments: {item: steel boxes}
      result: '583'
    answer: {number: 583, calls: stock}
  - says: Check the stock of blue cups.
    results:
    - tool: stock
      arguments: {item: blue cups}
      result: '462'
    answer: {number: 462, calls: stock}
- id: stock-4
  turns:
  - says: How many glass plates do we have?
    results:
    - tool: stock
      arguments: {item: glass plates}
      result: '986'
    answer: {number: 986, calls: stock}
  - says: How many white chairs do we have?
    results:
    - tool: stock
      arguments: {item: white chairs}
      result: '163'
    answer: {number: 163, calls: stock}
  - says: How many red rings do we have?
    results:
    - tool: stock
      arguments: {item: red rings}
      result: '195'
    answer: {number: 195, calls: stock}
- id: stock-5
  turns:
  - says: How many steel pens do we have?
    results:
    - tool: stock
      arguments: {item: steel pens}
      result: '349'
    answer: {number: 349, calls: stock}
  - says: How many steel bolts are in stock?
    results:
    - tool: stock
      arguments: {item: steel bolts}
      result: '820'
    answer: {number: 820, calls: stock}
  - says: How many black rings are in stock?
    results:
    - tool: stock
      arguments: {item: black rings}
      result: '681'
    answer: {number: 681, calls: stock}
- id: stock-6
  turns:
  - says: Check the stock of blue chairs.
    results:
    - tool: stock
      arguments: {item: blue chairs}
      result: '182'
    answer: {number: 182, calls: stock}
  - says: How many paper lamps are in stock?
    results:
    - tool: stock
      arguments: {item: paper lamps}
      result: '601'
    answer: {number: 601, calls: stock}
  - says: Check the stock of white rings.
    results:
    - tool: stock
      arguments: {item: white rings}
      result: '664'
    answer: {number: 664, calls: stock}
- id: stock-7
  turns:
  - says: How many paper cups do we have?
    results:
    - tool: stock
      arguments: {item: paper cups}
      result: '308'
    answer: {number: 308, calls: stock}
  - says: Check the stock of paper bells.
    results:
    - tool: stock
      arguments: {item: paper bells}
      result: '701'
    answer: {number: 701, calls: stock}
  - says: How many glass plates do we have?
    results:
    - tool: stock
      arguments: {item: glass plates}
      result: '193'
    answer: {number: 193, calls: stock}
- id: stock-8
  turns:
  - says: How many white pens are in stock?
    results:
    - tool: stock
      arguments: {item: white pens}
      result: '288'
    answer: {number: 288, calls: stock}
  - says: How many green plates do we have?
    results:
    - tool: stock
      arguments: {item: green plates}
      result: '133'
    answer: {number: 133, calls: stock}
  - says: How many white chairs are in stock?
    results:
    - tool: stock
      arguments: {item: white chairs}
      result: '587'
    answer: {number: 587, calls: stock}
- id: stock-9
  turns:
  - says: How many red cups are in stock?
    results:
    - tool: stock
      arguments: {item: red cups}
      result: '962'
    answer: {number: 962, calls: stock}
  - says: Check the stock of paper lamps.
    results:
    - tool: stock
      arguments: {item: paper lamps}
      result: '799'
    answer: {number: 799, calls: stock}
  - says: How many paper bells do we have?
    results:
    - tool: stock
      arguments: {item: paper bells}
      result: '382'
    answer: {number: 382, calls: stock}
- id: stock-10
  turns:
  - says: Check the stock of silver chairs.
    results:
    - tool: stock
      arguments: {item: silver chairs}
      result: '381'
    answer: {number: 381, calls: stock}
  - says: How many glass keys do we have?
    results:
    - tool: stock
      arguments: {item: glass keys}
      result: '776'
    answer: {number: 776, calls: stock}
  - says: Check the stock of steel pens.
    results:
    - tool: stock
      arguments: {item: steel pens}
      result: '184'
    answer: {number: 184, calls: stock}
- id: stock-11
  turns:
  - says: Check the stock of silver keys.
    results:
    - tool: stock
      arguments: {item: silver keys}
      result: '745'
    answer: {number: 745, calls: stock}
  - says: How many black cups are in stock?
    results:
    - tool: stock
      arguments: {item: black cups}
      result: '348'
    answer: {number: 348, calls: stock}
  - says: How many white rings do we have?
    results:
    - tool: stock
      arguments: {item: white rings}
      result: '219'
    answer: {number: 219, calls: stock}
- id: stock-12
  turns:
  - says: How many steel chairs are in stock?
    results:
    - tool: stock
      arguments: {item: steel chairs}
      result: '536'
    answer: {number: 536, calls: stock}
  - says: How many blue plates are in stock?
    results:
    - tool: stock
      arguments: {item: blue plates}
      result: '901'
    answer: {number: 901, calls: stock}
  - says: How many black lamps do we have?
    results:
    - tool: stock
      arguments: {item: black lamps}
      result: '146'
    answer: {number: 146, calls: stock}
- id: stock-13
  turns:
  - says: How many blue bells are in stock?
    results:
    - tool: stock
      arguments: {item: blue bells}
      result: '750'
    answer: {number: 750, calls: stock}
  - says: How many silver cups do we have?
    results:
    - tool: stock
      arguments: {item: silver cups}
      result: '950'
    answer: {number: 950, calls: stock}
  - says: How many blue bolts are in stock?
    results:
    - tool: stock
      arguments: {item: blue bolts}
      result: '500'
    answer: {number: 500, calls: stock}
- id: stock-14
  turns:
  - says: How many silver plates are in stock?
    results:
    - tool: stock
      arguments: {item: silver plates}
      result: '122'
    answer: {number: 122, calls: stock}
  - says: How many green cups are in stock?
    results:
    - tool: stock
      arguments: {item: green cups}
      result: '835'
    answer: {number: 835, calls: stock}
  - says: How many glass bolts do we have?
    results:
    - tool: stock
      arguments: {item: glass bolts}
      result: '315'
    answer: {number: 315, calls: stock}
