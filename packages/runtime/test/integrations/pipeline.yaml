# A writer and a reviewer.
agents:
  writer:
    model: default
    system_prompt: |
      You write for a café's newsletter.
      Keep it short.
    tools: [search]
    limit: 10
    hooks:
      - haltwise:sanitizeToolNames
      - type: ./my-hooks.ts:audit # modules["./my-hooks.ts"].audit(params)
        params: { level: 2, ratio: 0.5, loud: true, label: "007", tags: [a, b], none: null }
  reviewer:
    model: default
    system_prompt: "You review."
    tools:
      - publish
    permissions:
      - haltwise:allowReadOnly
      - ask: publish
orchestrations:
  pipeline:
    mode: graph
    entry_name: writer
    hooks:
      - type: haltwise:maxToolCalls
        params:
          max: 2
    edges:
      - { from: writer, to: reviewer }
