export const pause = (milliseconds) => new Promise((wake) => setTimeout(wake, milliseconds));
