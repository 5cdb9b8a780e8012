# swift build && taprig up --config rig.yaml --detach
# taprig apdu --device staff-2 00A4040006F04241444745 0088000010000102030405060708090A0B0C0D0E0F00
version: 1
workers:
  - name: badge
    types: [{type: badge, aid: F04241444745}]
    command: [.build/debug/badge]
devices:
  - name: staff
    kind: card
    count: 20
    applets:
      - {type: badge, number: 1001, site_key: 2B7E151628AED2A6ABF7158809CF4F3C}
  - name: phone
    kind: phone
    wallet:
      - {name: office, type: badge, number: 2001, site_key: 2B7E151628AED2A6ABF7158809CF4F3C, needs_user: true}
