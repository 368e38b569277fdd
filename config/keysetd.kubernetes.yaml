# Three replicas of keysetd, behind a Service. Put in your own image and configuration, and then:
#
#     kubectl create secret generic keysetd --from-literal=DATABASE_URL="$DATABASE_URL" \
#         --from-literal=CURSOR_KEY="$(openssl rand -hex 32)"
#     kubectl apply -f keysetd.kubernetes.yaml
#
# This file agrees with Kubernetes' schemas, but it has never been run on a cluster.

apiVersion: v1
kind: ConfigMap
metadata:
  name: keysetd
data:
  # After a change, run `kubectl rollout restart deployment/keysetd`.
  keysetd.yaml: |
    listen: 0.0.0.0:8080
    admin_listen: 0.0.0.0:9090
    database: ${DATABASE_URL}
    cursor_keys: ["${CURSOR_KEY}", "${OLD_CURSOR_KEY:-}"]
    timeout: 10s
    max_connections: 1024
    auth:
      jwt: {issuer: "https://id.example.com/", audience: documents}
    openfga: {url: "http://openfga:8080", store: documents}
    lists:
      - name: documents
        from: document
        key: id
        fields: [id, title]
        permission: {type: document, relation: viewer}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: keysetd
spec:
  replicas: 3
  strategy:
    rollingUpdate: {maxUnavailable: 0, maxSurge: 1}
  selector:
    matchLabels: {app: keysetd}
  template:
    metadata:
      labels: {app: keysetd}
      annotations: {prometheus.io/scrape: "true", prometheus.io/port: "9090"}
    spec:
      # This covers the pause before the stop, `timeout`, and 3 s more.
      terminationGracePeriodSeconds: 30
      automountServiceAccountToken: false
      enableServiceLinks: false
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {app: keysetd}
      containers:
        - name: keysetd
          image: registry.example.com/keysetd:0.1.0
          args: [serve, --config, /etc/keysetd/keysetd.yaml]
          envFrom:
            - secretRef: {name: keysetd}
          ports:
            - {name: http, containerPort: 8080}
            - {name: admin, containerPort: 9090}
          # The ports open once the lists are planned, which may take a while.
          startupProbe:
            httpGet: {path: /healthz, port: admin}
            periodSeconds: 2
            failureThreshold: 60
          # keysetd gives the database 2 s to answer.
          readinessProbe:
            httpGet: {path: /readyz, port: admin}
            periodSeconds: 5
            timeoutSeconds: 3
          livenessProbe:
            httpGet: {path: /healthz, port: admin}
            periodSeconds: 10
            timeoutSeconds: 5
          # SIGTERM closes the port, so it waits until the Service has stopped sending requests.
          lifecycle:
            preStop:
              exec:
                command: [sleep, "10"]
          resources:
            requests: {cpu: 500m, memory: 1Gi}
            limits: {cpu: "2", memory: 1Gi}
          securityContext:
            runAsNonRoot: true
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
            seccompProfile: {type: RuntimeDefault}
          volumeMounts:
            - {name: configuration, mountPath: /etc/keysetd, readOnly: true}
      volumes:
        - name: configuration
          configMap: {name: keysetd}
---
apiVersion: v1
kind: Service
metadata:
  name: keysetd
spec:
  selector: {app: keysetd}
  ports:
    - {name: http, port: 80, targetPort: http}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: keysetd
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app: keysetd}
---
# The admin port's metrics depend on hidden rows, so only Prometheus's namespace may reach it.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: keysetd
spec:
  podSelector:
    matchLabels: {app: keysetd}
  ingress:
    - ports: [{port: http}]
    - ports: [{port: admin}]
      from:
        - namespaceSelector:
            matchLabels: {kubernetes.io/metadata.name: monitoring}
