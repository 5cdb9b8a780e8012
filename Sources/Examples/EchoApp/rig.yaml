# taprig up --detach --config rig.yaml && taprig exec --app org.example.echo -- taprig-echo-app
version: 1
devices:
  - name: phone
    kind: phone
    limits: {card_session: 1d}
    apps:
      - bundle: Bundle
