# kubectl apply -k deploy
resources:
  - kubernetes/ebbnet.yaml
configMapGenerator:
  - name: ebbnet
    files: [ebbnet/ebbnet.toml, ebbnet/clinic.net]
  - name: ebbnet-broker
    literals: ["EBBNET_BROKER_URL=kafka://kafka:9092"]
images:
  - name: ebbnet
    newName: ebbnet  # where you have pushed it
    newTag: 0.1.0
