apiVersion: v1
kind: ConfigMap
metadata: {name: flags, labels: {app: sample}}
data: {checkout: "off", greeting: grüß dich}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: frozen, labels: {app: sample}}
immutable: true
data: {size: small}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: retired, labels: {app: sample}}
data: {keep: me}
---
apiVersion: v1
kind: Secret
metadata: {name: login, labels: {app: sample}}
stringData: {word: first}
---
apiVersion: v1
kind: Service
metadata: {name: web, labels: {app: sample}}
spec:
  selector: {app: sample}
  ports: [{port: 80}]
---
apiVersion: samples.example.com/v1
kind: Door
metadata: {name: front, labels: {app: sample}}
spec:
  listeners: [{port: 80}]
