# cc -o worker worker.c -lzmq && taprig up --config rig.yaml --detach
version: 1
workers:
  - name: c-echo
    types: [{type: c-echo, aid: F0544150524947}]
    command: [./worker]
devices:
  - {name: echo, kind: card, applets: [{type: c-echo}]}
