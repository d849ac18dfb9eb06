# kubectl create secret generic place --from-literal=DATABASE_URL=… --from-literal=AMQP_URL=…
# Set the image to where you pushed deploy/Dockerfile's, then: kubectl apply -f deploy/kubernetes.yaml
apiVersion: apps/v1
kind: Deployment
metadata:
  name: place
spec:
  replicas: 2
  selector:
    matchLabels: { app: place }
  template:
    metadata:
      labels: { app: place }
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      terminationGracePeriodSeconds: 135
      securityContext:
        runAsNonRoot: true
        seccompProfile: { type: RuntimeDefault }
      containers:
        - name: place
          image: place-service:0.1.0
          envFrom:
            - secretRef: { name: place }
          ports:
            - { name: http, containerPort: 8084 }
          # Migrations run before the port opens.
          startupProbe:
            httpGet: { path: /actuator/health/liveness, port: http }
            periodSeconds: 2
            failureThreshold: 300
          livenessProbe:
            httpGet: { path: /actuator/health/liveness, port: http }
            timeoutSeconds: 3
          readinessProbe:
            httpGet: { path: /actuator/health/readiness, port: http }
            periodSeconds: 5
            timeoutSeconds: 3
          # Lets the Service stop sending requests first.
          lifecycle:
            preStop:
              exec: { command: [sleep, "5"] }
          resources:
            requests: { cpu: 250m, memory: 256Mi }
            limits: { memory: 1Gi }
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
          volumeMounts:
            - { name: tmp, mountPath: /tmp }
      volumes:
        - { name: tmp, emptyDir: {} }
---
apiVersion: v1
kind: Service
metadata:
  name: place-service
spec:
  selector: { app: place }
  ports:
    - { name: http, port: 8084, targetPort: http }
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: place
spec:
  maxUnavailable: 1
  selector:
    matchLabels: { app: place }
