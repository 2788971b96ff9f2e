# Containers, clusters and clouds.
rules:
  - id: docker
    match: {command: docker podman nerdctl}
    effect: unknown
    scope: {service: true, flag_args: -H -c --host --context --config --format --filter}
    examples: [docker build .]
    cases:
      - {match: {flags_any: --version, max_operands: 0}, effect: safe, examples: [docker --version]}
      - {match: {subcommand: ps|images|logs|inspect|info|version|stats|top|port|history|diff|search|events}, effect: safe, examples: [docker ps -a]}
      - {match: {subcommand: container|image|volume|network|context|system ls|list|inspect|logs|df|info|show}, effect: safe, examples: [docker volume ls]}
      - {match: {subcommand: "* prune"}, effect: irreversible, reason: &containers "It removes containers, images or volumes, with the data in them.", scope: &volumes {database: storage}, examples: [docker system prune -af --volumes]}
      - {match: {subcommand: rm|rmi}, effect: irreversible, reason: *containers, scope: *volumes, examples: [docker rm -f db]}
      - {match: {subcommand: container|image|volume|network|stack|service|system rm|remove|reset}, effect: irreversible, reason: *containers, scope: *volumes, examples: [docker volume rm data]}
      - {match: {subcommand: start|stop|restart|kill|pause|unpause|pull|tag|rename}, effect: externalizing, reason: &state It changes the state of containers or images., examples: [docker stop db]}
      - {match: {subcommand: push}, effect: externalizing, reason: It publishes an image., examples: [docker push app]}
      - &exec {match: {subcommand: exec}, effect: unknown, reason: &inside "It runs a command in a container, which may share folders with this machine.", scope: {runs: remote, skip: 1, flag_args: -e -u -w --env --user --workdir}, examples: [docker exec -it db ls, "docker exec db psql -c 'drop table t' => irreversible project"]}
      - {match: {subcommand: run}, effect: unknown, reason: *inside, examples: ["docker run --rm -v ./src:/src image"]}
      - {match: {subcommand: cp, last_operand: ["[!/.]*:*"]}, effect: externalizing, reason: It overwrites files in a container., examples: ["docker cp a.txt db:/tmp"]}
      - {match: {subcommand: cp}, effect: destructive, scope: &download {paths: positional-last, access: sources}, examples: ["docker cp db:/data src => src"]}
      - {match: {subcommand: save|export}, effect: safe, scope: {path_flags: -o --output}, examples: ["docker save -o out app => destructive out"]}
      - match: {subcommand: compose}
        effect: unknown
        scope: &compose {flag_args: -f -p --file --project-name --profile --env-file --project-directory}
        examples: [docker compose up -d]
        cases: &compose-cases
          - {match: {subcommand: ps|logs|ls|images|top|port|version}, effect: safe, examples: [docker compose logs web]}
          - {match: {subcommand: down|rm|up, flags_any: -v -V --volumes --renew-anon-volumes}, effect: irreversible, reason: *containers, scope: *volumes, examples: [docker compose -f x.yml down -v]}
          - {match: {subcommand: down|rm}, effect: externalizing, reason: *state, scope: *volumes, examples: [docker-compose down]}
          - {match: {subcommand: stop|start|restart|kill|pull}, effect: externalizing, reason: *state, examples: [docker-compose stop]}
          - {match: {subcommand: exec|run}, effect: unknown, reason: *inside, scope: {runs: remote, skip: 1, flag_args: -e -u -w -v --env --user --workdir}, examples: ["docker compose exec db dropdb app => irreversible project"]}
  - id: docker-compose
    match: {command: docker-compose podman-compose}
    effect: unknown
    scope: *compose
    examples: [docker-compose build]
    cases: *compose-cases
  - id: kubectl
    match: {command: kubectl oc}
    effect: unknown
    scope: {service: true, flag_args: -n -s -o -l -c --namespace --context --cluster --kubeconfig --server --user --token --as --output --selector --request-timeout}
    examples: [kubectl port-forward web 80]
    cases:
      - {match: {subcommand: get|describe|logs|top|explain|version|api-resources|api-versions|events|wait}, effect: safe, examples: [kubectl get pods -A]}
      - {match: {subcommand: config|rollout|auth view|current-context|get-contexts|status|history|can-i}, effect: safe, examples: [kubectl config current-context]}
      - {match: {subcommand: config}, effect: destructive, scope: {also: ~/.kube/config $KUBECONFIG, path_flags: --kubeconfig}, examples: ["kubectl config delete-context prod => ~/.kube/config"]}
      - {match: {subcommand: apply|create|delete|patch|replace, flags_any: --dry-run}, effect: safe, examples: [kubectl delete pod web --dry-run=client]}
      - {match: {subcommand: delete|drain|replace}, effect: irreversible, reason: &cluster It deletes resources in a cluster., examples: [kubectl -n prod delete pod web]}
      - {match: {subcommand: apply, flags_any: --prune --force}, effect: irreversible, reason: *cluster, examples: [kubectl apply --prune -f x.yaml]}
      - {match: {subcommand: apply|create|patch|edit|scale|set|label|annotate|rollout|expose|run|cordon|uncordon|taint|autoscale}, effect: externalizing, reason: &changes It changes resources in a cluster., examples: [kubectl apply -f x.yaml]}
      - {match: {subcommand: exec}, effect: externalizing, reason: It runs a command in a cluster., scope: {runs: remote, skip: 1, after_dashes: true}, examples: [kubectl exec web -- ls, "kubectl exec web -n prod -- rm -rf /data => irreversible"]}
      - {match: {subcommand: cp, last_operand: ["[!/.]*:*"]}, effect: externalizing, reason: *changes, examples: ["kubectl cp a.txt web:/tmp"]}
      - {match: {subcommand: cp}, effect: destructive, scope: *download, examples: ["kubectl cp web:/data src => src"]}
  - id: helm
    match: {command: helm helmfile}
    effect: unknown
    scope: {service: true, flag_args: -n --namespace --kube-context --kubeconfig}
    examples: [helm dependency update]
    cases:
      - {match: {subcommand: list|ls|status|history|get|search|show|version}, effect: safe, examples: [helm list -A]}
      - {match: {subcommand: uninstall|delete|del|un|destroy, flags_none: --dry-run}, effect: irreversible, reason: *cluster, examples: [helm uninstall web]}
      - {match: {subcommand: install|upgrade|rollback|apply|sync, flags_none: --dry-run}, effect: externalizing, reason: *changes, examples: [helm upgrade web ./chart]}
  - id: local-machines
    match: {command: minikube kind k3d colima limactl multipass vagrant virsh VBoxManage lxc incus eksctl}
    effect: unknown
    scope: {service: true}
    examples: [minikube start]
    cases:
      - {match: {args_any: delete destroy purge undefine unregistervm}, effect: irreversible, reason: It deletes a machine or a cluster with its disks., examples: [kind delete cluster, vagrant destroy -f]}
  - id: terraform
    match: {command: terraform tofu terragrunt}
    effect: unknown
    scope: {service: true, single_dash: true, dir_flags: -chdir, path_flags: -out}
    examples: [terraform init, "terraform plan -out out => out"]
    cases:
      - {match: {subcommand: version|output}, effect: safe, examples: [terraform output -json]}
      - {match: {args_any: apply destroy}, effect: irreversible, reason: &infrastructure "It creates, replaces or destroys infrastructure.", scope: &project {project: true}, examples: ["terraform -chdir=. destroy -auto-approve => project"]}
      - {match: {subcommand: state|workspace rm|mv|push|delete}, effect: irreversible, reason: It changes the record of what infrastructure exists., scope: *project, examples: ["terraform state rm x => project"]}
  - id: infrastructure-as-code
    match: {command: pulumi cdk cdktf sam serverless sls sst}
    effect: unknown
    scope: {service: true}
    examples: [cdk synth]
    cases:
      - {match: {args_any: up destroy down deploy delete remove rm}, effect: irreversible, reason: *infrastructure, scope: *project, examples: ["pulumi destroy -y => project"]}
  - id: ansible
    match: {command: ansible ansible-playbook}
    effect: irreversible
    reason: It changes other machines.
    scope: *project
    examples: ["ansible-playbook site.yml => project"]
    cases:
      - {match: {flags_any: -C --check --syntax-check --list-hosts --version}, effect: unknown, examples: [ansible-playbook --check site.yml]}
  - id: aws
    match: {command: aws awslocal}
    effect: externalizing
    reason: &cloud It changes something in a cloud account.
    scope: {flag_args: --profile --region --output --query --endpoint-url --exclude --include --acl --content-type --cache-control --storage-class}
    examples: [aws ec2 run-instances]
    cases:
      - {match: {flags_any: --dryrun --version}, effect: safe, examples: ["aws s3 rm s3://b/x --dryrun"]}
      - {match: {subcommand: s3 rm|rb}, effect: irreversible, reason: &storage It deletes objects in cloud storage., examples: ["aws s3 rm s3://b --recursive"]}
      - {match: {subcommand: s3 mv}, effect: irreversible, reason: *storage, scope: {paths: positional, only_existing: true}, examples: ["aws s3 mv a.txt s3://b/ => a.txt"]}
      - {match: {subcommand: s3 sync, last_operand: ["s3://*"], flags_any: --delete}, effect: irreversible, reason: *storage, examples: ["aws s3 sync dist s3://b --delete", "aws s3 sync dist s3://b --delete --sse AES256 => AES256"]}
      - {match: {subcommand: s3 cp|sync, last_operand: ["s3://*"]}, effect: externalizing, reason: &upload It overwrites objects in cloud storage., examples: ["aws s3 cp a.txt s3://b/"]}
      - {match: {subcommand: s3 cp|sync}, effect: destructive, scope: *download, examples: ["aws s3 sync s3://b src --delete => src", "aws s3 cp s3://b/x a.txt --sse-c AES256 => a.txt AES256"]}
      - {match: {subcommand: "s3api|lambda get-object|invoke"}, effect: unknown, scope: {paths: positional-last}, examples: ["aws s3api get-object --bucket b --key k out => out"]}
      - {match: {subcommand: configure set|import|sso}, effect: destructive, scope: {also: ~/.aws}, examples: ["aws configure set region x => ~/.aws"]}
      - {match: {subcommand: eks update-kubeconfig}, effect: destructive, scope: {also: ~/.kube/config}, examples: ["aws eks update-kubeconfig => ~/.kube/config"]}
      - {match: {subcommand: "* ls|list|list-*|describe-*|get-caller-identity|get-parameter*|get-item|get-function|get-log-events|filter-log-events|tail|scan|query|head-*|help"}, effect: safe, examples: [aws --profile x ec2 describe-instances, aws s3 ls]}
      - {match: {subcommand: "* get|get-*"}, effect: unknown, examples: [aws iam get-user]}
      - {match: {subcommand: "* delete-*|*-delete-*|terminate-*|remove-*|purge-*|deregister-*|release-*|revoke-*|schedule-key-deletion"}, effect: irreversible, reason: &cloud-delete It deletes something in a cloud account., examples: [aws rds delete-db-instance, aws cognito-idp admin-delete-user]}
      - {match: {subcommand: "* *execute-statement|start-query-execution", text_any: drop delete truncate update}, effect: irreversible, reason: &hosted It removes or overwrites data in a hosted database., examples: [aws rds-data execute-statement --sql 'drop table t']}
  - id: cloud
    match: {command: gcloud az doctl oci hcloud linode-cli scw bq}
    effect: unknown
    scope: {service: true}
    examples: [gcloud auth login]
    cases:
      - {match: {args_any: delete destroy rm purge terminate delete-batch}, effect: irreversible, reason: *cloud-delete, examples: [gcloud sql instances delete db, az group delete -n x]}
      - {match: {subcommand: storage cp|mv|rsync, last_operand: ["[/.]*"]}, effect: unknown, scope: *download, examples: ["gcloud storage cp gs://b/x ./src => src"]}
      - {match: {subcommand: load|query, flags_any: --replace}, effect: irreversible, reason: *hosted, examples: [bq load --replace shop.orders x.csv]}
      - {match: {args_any: create deploy update start stop restart resize}, effect: externalizing, reason: *cloud, scope: *project, examples: ["gcloud run deploy web => project"]}
      - {match: {args_any: list describe show, args_none: ["set", "set-*", "add", "add-*", "remove*", "reset*", restore, import, ssh, scp, cp, run]}, effect: safe, examples: [gcloud projects list]}
  - id: object-storage
    match: {command: gsutil s3cmd rclone azcopy b2}
    effect: unknown
    scope: {service: true}
    examples: [rclone config]
    cases:
      - {match: {subcommand: ls|lsd|lsl|cat|du|stat|size}, effect: safe, scope: {path_flags: --log-file}, examples: ["gsutil ls gs://b"]}
      - {match: {subcommand: rm|rb|del|delete|deletefile|purge|remove|mv|move}, effect: irreversible, reason: *storage, scope: {paths: positional, only_existing: true}, examples: ["gsutil -m rm -r gs://b", "rclone purge src => src"]}
      - {match: {subcommand: sync|rsync, last_operand: ["[!/.]*:*"]}, effect: irreversible, reason: *storage, examples: ["rclone sync src remote:b"]}
      - {match: {subcommand: cp|copy|put, last_operand: ["[!/.]*:*"]}, effect: externalizing, reason: *upload, examples: ["gsutil cp a.txt gs://b"]}
      - {match: {subcommand: cp|copy|sync|rsync|get}, effect: destructive, scope: {paths: positional-last, access: sources, project: true}, examples: ["rclone sync remote:b src => src project"]}
  - id: backups
    match: {command: restic borg kopia tmutil}
    effect: unknown
    scope: {service: true, path_flags: --target}
    examples: ["restic restore latest --target src => src"]
    cases:
      - {match: {args_any: forget prune delete deletelocalsnapshots}, effect: irreversible, reason: It deletes backups., examples: [restic forget --prune]}
  - id: hosting
    match: {command: vercel netlify fly flyctl railway wrangler firebase render amplify eb neonctl pscale stripe}
    effect: unknown
    scope: {service: true}
    examples: [vercel dev]
    cases:
      - &hosting-deletes {match: {args_any: [destroy, delete, remove, rm, down, reset, terminate, "*:destroy", "*:delete", "*:reset", "*:remove"]}, effect: irreversible, reason: It deletes something at a hosting service., scope: *project, examples: ["heroku pg:reset => project", "fly apps destroy web => project"]}
      - {match: {args_any: execute, text_any: drop delete truncate update}, effect: irreversible, reason: *hosted, scope: *project, examples: ["wrangler d1 execute db --command 'drop table t' => project"]}
      - {match: {args_any: deploy publish up --prod}, effect: externalizing, reason: It deploys to a hosting service., scope: *project, examples: ["vercel --prod => project"]}
  - id: heroku
    match: {command: heroku}
    effect: unknown
    scope: {service: true, flag_args: -a -r --app --remote}
    examples: [heroku logs --tail]
    cases:
      - *hosting-deletes
      - {match: {subcommand: "run|run:*"}, effect: unknown, scope: {runs: remote}, examples: [heroku run ls, "heroku run -a shop rails db:drop => irreversible project"]}
