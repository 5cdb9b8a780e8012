# taprig up --config rig.yaml --detach && taprig load --device echo --script echo --readers 1 --seconds 5
# The `python3` on PATH must have the `taprig` package.
version: 1
workers:
  - name: python-echo
    types: [{type: python-echo, aid: F0544150524947}]
    command: [python3, echo.py]
devices:
  - name: echo
    kind: card
    count: 1024
    applets: [{type: python-echo}]
