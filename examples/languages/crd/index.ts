import * as kw from "kubewright";
import * as guide from "./crds/guide_example_com/v1";

new kw.ConfigFile("crd", { file: "crd.yaml" });
const backup = new guide.Backup("nightly", { spec: { schedule: "0 3 * * *", keep: 7 } });
kw.export("name", backup.metadata.name);
