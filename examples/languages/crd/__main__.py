from crds.guide_example_com import v1 as guide

import kubewright as kw

kw.ConfigFile("crd", file="crd.yaml")
backup = guide.Backup("nightly", spec={"schedule": "0 3 * * *", "keep": 7})
kw.export("name", backup.metadata.name)
