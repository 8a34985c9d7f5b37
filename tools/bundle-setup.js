// End-to-end tests run the bundle that users get.
export async function setup() {
  await import('./bundle.js');
}
