//! Adaptive Gauss–Kronrod quadrature.

/// How many points the rule takes in each panel.
pub const PANEL_NODES: usize = 21;

const MAX_PANELS: usize = 1000;

/// Abscissa, Kronrod weight and Gauss weight of the 21-point rule, for the positive abscissae.
const RULE: [[f64; 3]; 10] = [
    [0.9956571630258081, 0.011694638867371874, 0.0],
    [0.9739065285171717, 0.032558162307964725, 0.06667134430868814],
    [0.9301574913557082, 0.054755896574351995, 0.0],
    [0.8650633666889845, 0.07503967481091996, 0.1494513491505806],
    [0.7808177265864169, 0.0931254545836976, 0.0],
    [0.6794095682990244, 0.10938715880229764, 0.21908636251598204],
    [0.5627571346686047, 0.12349197626206584, 0.0],
    [0.4333953941292472, 0.13470921731147334, 0.26926671930999635],
    [0.2943928627014602, 0.14277593857706009, 0.0],
    [0.14887433898163122, 0.14773910490133849, 0.29552422471475287],
];
const CENTRE_WEIGHT: f64 = 0.1494455540029169;

/// The integral of `f` from the first of `breaks` to the last, to `tolerance` times that of |f|.
///
/// `breaks` are finite and ascending. Put one at every kink, and several around a narrow peak, which
/// no adaptive rule finds by itself. Integrate a positive variable over its logarithm.
/// `None` if `f` is not finite somewhere, or if the tolerance is out of reach.
pub fn integrate(mut f: impl FnMut(f64) -> f64, breaks: &[f64], tolerance: f64) -> Option<f64> {
    integrate_several(|x| [f(x)], breaks, tolerance).map(|[integral]| integral)
}

/// [`integrate`] for several functions that share their work, each to the `tolerance`.
pub fn integrate_several<const N: usize>(
    mut f: impl FnMut(f64) -> [f64; N],
    breaks: &[f64],
    tolerance: f64,
) -> Option<[f64; N]> {
    integrate_by_panel(|nodes| nodes.map(&mut f), breaks, tolerance)
}

/// [`integrate_several`] for an integrand that takes all the nodes of a panel at once.
///
/// The same panel always has the same nodes, so repeated integrals can keep their costly factors.
pub fn integrate_by_panel<const N: usize>(
    mut f: impl FnMut(&[f64; PANEL_NODES]) -> [[f64; N]; PANEL_NODES],
    breaks: &[f64],
    tolerance: f64,
) -> Option<[f64; N]> {
    let mut panels: Vec<_> =
        breaks.windows(2).map(|ends| Panel::new(&mut f, ends[0], ends[1])).collect();
    loop {
        let total = |part: fn(&Panel<N>) -> &[f64; N]| -> [f64; N] {
            std::array::from_fn(|i| panels.iter().map(|panel| part(panel)[i]).sum())
        };
        let (size, error) = (total(|panel| &panel.size), total(|panel| &panel.error));
        if size.iter().any(|size| !size.is_finite()) {
            return None;
        }
        let Some(unmet) = (0..N).find(|&i| error[i] > tolerance * size[i] + f64::MIN_POSITIVE)
        else {
            return Some(total(|panel| &panel.integral));
        };
        if panels.len() >= MAX_PANELS + breaks.len() {
            return None;
        }
        let worst = panels.iter_mut().max_by(|a, b| a.error[unmet].total_cmp(&b.error[unmet]))?;
        let (low, middle, high) = (worst.low, worst.low.midpoint(worst.high), worst.high);
        *worst = Panel::new(&mut f, low, middle);
        panels.push(Panel::new(&mut f, middle, high));
    }
}

struct Panel<const N: usize> {
    low: f64,
    high: f64,
    integral: [f64; N],
    /// The integral of |f|.
    size: [f64; N],
    error: [f64; N],
}

impl<const N: usize> Panel<N> {
    fn new(
        f: &mut impl FnMut(&[f64; PANEL_NODES]) -> [[f64; N]; PANEL_NODES],
        low: f64,
        high: f64,
    ) -> Self {
        let (centre, radius) = (low.midpoint(high), 0.5 * (high - low));
        let mut nodes = [centre; PANEL_NODES];
        for (pair, [abscissa, ..]) in nodes.as_chunks_mut().0.iter_mut().zip(RULE) {
            *pair = [centre - radius * abscissa, centre + radius * abscissa];
        }
        let values = f(&nodes);
        let mut kronrod = values[PANEL_NODES - 1].map(|value| CENTRE_WEIGHT * value);
        let mut size = kronrod.map(f64::abs);
        let mut gauss = [0.0; N];
        for ([left, right], [_, kronrod_weight, gauss_weight]) in
            values.as_chunks().0.iter().zip(RULE)
        {
            for i in 0..N {
                kronrod[i] += kronrod_weight * (left[i] + right[i]);
                gauss[i] += gauss_weight * (left[i] + right[i]);
                size[i] += kronrod_weight * (left[i].abs() + right[i].abs());
            }
        }
        // The difference is the Gauss rule's error. The Kronrod rule's goes as its 3/2 power.
        let error = std::array::from_fn(|i| {
            let gap = 200.0 * (kronrod[i] - gauss[i]).abs();
            gap * (gap / size[i]).sqrt().min(1.0) * radius.abs()
        });
        Self {
            low,
            high,
            integral: kronrod.map(|sum| sum * radius),
            size: size.map(|sum| sum * radius.abs()),
            error,
        }
    }
}
