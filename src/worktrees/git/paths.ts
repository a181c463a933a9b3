/** The mode of a submodule's entry in a tree. */
export const GITLINK = "160000";

/** A path of the plumbing has one character for each byte, since git's need not be UTF-8. This is it as people read it. */
export const decodePath = (path: string) => Buffer.from(path, "latin1").toString();

export const encodePath = (path: string) => Buffer.from(path).toString("latin1");
