version: 1
workers:
  - name: purse
    types: [{type: purse, aid: F05055525345}]
    command: [python3, purse.py]
devices:
  - name: ticket
    kind: card
    applets: [{type: purse, balance: 1000}]
  - name: phone
    kind: phone
    wallet:
      - {name: transit, type: purse, balance: 2000, express: true}
