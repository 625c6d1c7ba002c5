//! Instance types: CoreWeave's published list, and what a settings file adds to it.

#[apply(wire!)]
#[derive(Default)]
#[serde(default)]
pub struct InstanceType {
    pub name: String,
    pub gpus: u32,
    pub gpu_model: String,
    pub gpu_gb: u32,
    pub vcpus: u32,
    pub ram_gb: u32,
    /// Comes in NVL72 racks.
    pub rack: bool,
    /// Dollars per Node-hour on demand; absent when unknown.
    pub price: Option<f64>,
    /// Paid for under a reservation, whether or not it is in a pool.
    pub reserved: bool,
}

impl InstanceType {
    pub fn offers_spot(&self) -> bool {
        !self.rack && self.gpu_model != "GH200"
    }

    pub fn hardware(&self) -> String {
        let host = format!("{} vCPU · {} GB RAM", self.vcpus, self.ram_gb);
        match self.gpus {
            0 => host,
            gpus => format!("{gpus}× {} {} GB · {host}", self.gpu_model, self.gpu_gb),
        }
    }
}

#[apply(wire!)]
pub struct Catalog {
    pub types: Vec<InstanceType>,
}

impl Catalog {
    pub fn get(&self, name: &str) -> Option<&InstanceType> {
        self.types.iter().find(|known| known.name == name)
    }

    /// The entry for `name`, added empty if there is none.
    pub fn entry(&mut self, name: &str) -> &mut InstanceType {
        let index = self.types.iter().position(|known| known.name == name).unwrap_or_else(|| {
            self.types.push(InstanceType { name: name.into(), ..InstanceType::default() });
            self.types.len() - 1
        });
        &mut self.types[index]
    }
}

/// Name, GPUs, model, GPU GB, vCPUs, RAM GB, rack, and the public prices: on demand, and spot.
type Published = (&'static str, u32, &'static str, u32, u32, u32, bool, Option<f64>, Option<f64>);

const PUBLISHED: &[Published] = &[
    ("verarubin-4x-e", 4, "Vera Rubin", 288, 352, 1536, true, None, None),
    ("gb300-4x", 4, "GB300", 279, 144, 960, true, None, None),
    ("gb300-4x-e", 4, "GB300", 279, 144, 960, true, None, None),
    ("gb200-4x", 4, "GB200", 186, 144, 960, true, Some(42.0), None),
    ("b300-8x", 8, "B300", 270, 192, 4096, false, None, Some(35.84)),
    ("b200-8x", 8, "B200", 180, 128, 2048, false, Some(68.8), Some(34.11)),
    ("gd-8xh200ib-i128", 8, "H200", 141, 128, 2048, false, Some(50.44), Some(20.93)),
    ("gd-8xh100ib-i128", 8, "H100", 80, 128, 2048, false, Some(49.24), Some(19.71)),
    ("rtxp6000-8x", 8, "RTX PRO 6000", 96, 128, 1024, false, Some(20.0), Some(11.09)),
    ("rtxp6000-8x-v2", 8, "RTX PRO 6000", 96, 128, 512, false, None, None),
    ("gd-8xl40s-i128", 8, "L40S", 48, 128, 1024, false, Some(18.0), Some(7.88)),
    ("gd-8xl40-i128", 8, "L40", 48, 128, 1024, false, Some(10.0), Some(6.27)),
    ("gd-1xgh200", 1, "GH200", 96, 72, 480, false, Some(6.5), None),
    ("gd-8xa100-i128", 8, "A100", 80, 128, 2048, false, Some(21.6), Some(9.65)),
    ("cd-hp-a96-genoa", 0, "", 0, 96, 768, false, Some(6.42), Some(3.5)),
    ("cd-gp-a192-genoa", 0, "", 0, 192, 1536, false, Some(7.78), Some(3.32)),
    ("cd-gp-l-a192-genoa", 0, "", 0, 192, 1536, false, Some(8.86), Some(4.36)),
    ("cd-hc-a384-genoa", 0, "", 0, 384, 1536, false, Some(7.54), Some(4.23)),
    ("cd-hc-a384ib-genoa", 0, "", 0, 384, 1536, false, None, None),
    ("turin-gp", 0, "", 0, 192, 1536, false, Some(8.18), Some(4.62)),
    ("turin-gp-l", 0, "", 0, 192, 1536, false, Some(9.31), Some(5.25)),
    ("turin-gp-v2", 0, "", 0, 192, 768, false, None, Some(3.94)),
    ("cd-gp-i64-erapids", 0, "", 0, 64, 512, false, Some(5.31), Some(3.27)),
    ("cd-gp-i64-erapids-v2", 0, "", 0, 64, 256, false, None, Some(2.86)),
    ("cd-gp-i96-icelake", 0, "", 0, 96, 384, false, Some(3.36), Some(2.29)),
];

impl Default for Catalog {
    fn default() -> Self {
        let types =
            PUBLISHED.iter().map(|&(name, gpus, model, gpu_gb, vcpus, ram_gb, rack, price, _)| {
                InstanceType {
                    name: name.into(),
                    gpus,
                    gpu_model: model.into(),
                    gpu_gb,
                    vcpus,
                    ram_gb,
                    rack,
                    price,
                    reserved: false,
                }
            });
        Self { types: types.collect() }
    }
}

/// The public prices of a type: on demand, and spot.
pub(crate) fn published_prices(name: &str) -> (Option<f64>, Option<f64>) {
    let row = PUBLISHED.iter().find(|row| row.0 == name);
    row.map_or((None, None), |&(.., on_demand, spot)| (on_demand, spot))
}
