# Creates the schema. It tries again until the database answers.
apiVersion: batch/v1
kind: Job
metadata:
  name: migrate
spec:
  template:
    spec:
      restartPolicy: OnFailure
      containers:
        - name: migrate
          image: postgres:17
          command:
            - psql
            - --host=db
            - --username=postgres
            - --command=CREATE TABLE IF NOT EXISTS orders (id serial PRIMARY KEY, item text NOT NULL)
          env:
            - name: PGPASSWORD
              valueFrom:
                secretKeyRef: {name: db, key: password}
