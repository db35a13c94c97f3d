// The part of Plotly.js that page.js uses.
declare const Plotly: { newPlot(node: Element, traces: object[], layout: object, config: object): Promise<unknown> };
